# Changing and writing files, and running commands.

which file:
  instructions: Name the file that the request wants changed, or "none of these".
  most_tokens: 60
  examples:
    "a.md: # Plans\n通讯录.txt: 老王 5520 老李 7714\n\nRequest: 老王的电话换成 5521 了": '"通讯录.txt"'
    ? "todo.md: - post letters\nrent.csv: month,paid\n\nRequest: I also have to call Sam, note it on the to-do"
    : '"todo.md"'

# Made to name the change first, the model less often changes the wrong line, or others with it.
rewrite:
  instructions: >-
    Say in one sentence what the request changes, with the old and the new value. Then, after 'Text:', give the text
    back with that carried out. Keep every other line as it is.
  most_tokens: 900
  examples:
    ? "Text:\n早班车 07:10 东门\n晚班车 17:30 西门\n\nRequest: 晚班车改到傍晚六点发车"
    : "晚班车的时间从 17:30 改为 18:00。\nText:\n早班车 07:10 东门\n晚班车 18:00 西门"
    ? "Text:\n# To do\n- post letters\n- pay rent\n\nRequest: I also have to call Sam"
    : "A line for Sam is added.\nText:\n# To do\n- post letters\n- pay rent\n- call Sam"
    ? "Text:\n[small]\nseats = 4\n[large]\nseats = 10\n\nRequest: The large one gets half a dozen more seats"
    : |-
      Half a dozen is 6, so under [large], seats goes from 10 to 10 + 6 = 16.
      Text:
      [small]
      seats = 4
      [large]
      seats = 16

file name:
  instructions: >-
    Give the name of the file that is to be made. If the request has none, choose a short one that ends in .md.
  most_tokens: 60
  examples:
    把结论存到 out/结论.txt 里: '{"path":"out/结论.txt"}'
    Draft a packing list and save it: '{"path":"packing-list.md"}'

content:
  instructions: >-
    Write the content of the file that is asked for, in the request's language, and nothing else. Keep it short. Take
    names and figures only from the request and the facts.
  most_tokens: 1200
  heeds_user: true
  examples:
    "Facts:\n[须知.md] 年卡 1200 元，季卡 400 元。\n\nRequest: 把最便宜的卡和价格记到 卡.txt": 最便宜的是季卡，400 元。

command:
  instructions: >-
    Write one shell command that does exactly what is asked and no more. It runs in the folder with these files. Reply
    with the command alone, or NONE if nothing is to be run.
  most_tokens: 160
  examples:
    "Files: out/a.tmp, out/b.tmp, out/list.txt\n\nRequest: clear the tmp files out of out": rm out/*.tmp
    "Files: 草稿.md, 旧/说明.md\n\nRequest: 把草稿改名叫 终稿.md，放到 归档 里": mkdir -p 归档 && mv 草稿.md 归档/终稿.md
    "Files: a.txt\n\nRequest: thanks a lot": NONE
