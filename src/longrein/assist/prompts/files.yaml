# Changing and writing files, and running commands.

which file:
  instructions: Name the file that the request wants changed, or "none of these".
  opening: "Okay, in short. Which file only gives the new facts, and which is out of date:"
  most_tokens: 60
  examples:
    ? "a.md: # Plans\n通讯录.txt: 老王 5520 老李 7714\n\nRequest: 老王的电话换成 5521 了\n(Tells to update Wang's phone number.)"
    : '"通讯录.txt"'
    ? "领用.csv: 3月2日,小吴,墨粉\n须知.md: 墨粉在二楼领\n\nRequest: 小周领了墨粉，记一下\n(Tells to record Zhou's toner.)"
    : '"领用.csv"'
    ? "minutes.docx: The fee goes up to 40.\nprices.md: Fee: 35\n\nRequest: make the price list match the minutes\n(Tells to update the price list.)"
    : '"prices.md"'

edits:
  instructions: >-
    List the edits that carry out the request, and no others, as JSON. To change words, give the line's number, its old
    words and the new ones. To add a line, write it in the form of its neighbours. If no line fits, write [].
  opening: "Okay, in short. The line that is meant:"
  most_tokens: 600
  examples:
    ? "班车.txt:\n1| 早班车 07:10 东门\n2| 晚班车 17:30 西门\n\nRequest: 晚班车改到傍晚六点发车"
    : '[{"line": 2, "old": "17:30", "new": "18:00"}]'
    ? "todo.md:\n1| - [ ] post letters\n2| - [ ] pay rent\n\nRequest: The rent is paid. Forget the letters, but I have to call Sam"
    : '[{"line": 2, "old": "[ ]", "new": "[x]"}, {"line": 1, "remove": "post letters"}, {"after": 2, "add": "- [ ] call Sam"}]'
    ? "jobs.md:\n1| ## Open\n2| - roof\n3| - gate\n4| ## Done\n5| - boiler\n\nRequest: the roof is finished, shift it across"
    : '[{"line": 2, "move_after": 5}]'
    ? "领用.csv:\n1| 日期,领用人,物品\n2| 2024-03-02,小吴,墨粉\n\nRequest: 小周 3 月 5 号领了订书机，记一下"
    : '[{"after": 2, "add": "2024-03-05,小周,订书机"}]'

file name:
  instructions: >-
    Give the name of the file that is to be made. If the request has none, choose a short one that ends in .md.
  most_tokens: 60
  examples:
    把结论存到 out/结论.txt 里: '{"path":"out/结论.txt"}'
    Draft a packing list and save it: '{"path":"packing-list.md"}'
    "in the main folder, make keys.txt that says who has them": '{"path":"keys.txt"}'
    Export the unpaid ones to Excel: '{"path":"unpaid.xlsx"}'

content:
  instructions: >-
    Write the content of the file that is asked for, in the request's language, and nothing else. Keep it short. Take
    names and figures only from the request and the facts. If the facts are about something else, reply NOT FOUND.
  most_tokens: 1200
  heeds_user: true
  examples:
    "Facts:\n[须知.md] 年卡 1200 元，季卡 400 元。\n\nRequest: 把最便宜的卡和价格记到 卡.txt": 最便宜的是季卡，400 元。
    "Facts:\n[hours.md] We open at 9. Ring 555-0101.\n\nRequest: put the ids of the late orders in late.txt": NOT FOUND

command:
  instructions: >-
    Write one shell command that does exactly what is asked and no more. It runs in the folder with these files. Reply
    with the command alone, or NONE if nothing is to be run.
  most_tokens: 160
  examples:
    "Files: out/a.tmp, out/b.tmp, out/list.txt\n\nRequest: clear the tmp files out of out": rm out/*.tmp
    "Files: 草稿.md, 旧/说明.md\n\nRequest: 把草稿改名叫 终稿.md，放到 归档 里": mkdir -p 归档 && mv 草稿.md 归档/终稿.md
    "Files: a.txt\n\nRequest: thanks a lot": NONE

windows command:
  instructions: >-
    Write one line for Windows's cmd.exe that does exactly what is asked and no more. It runs in the folder with these
    files. Reply with the command alone, or NONE if nothing is to be run.
  most_tokens: 160
  examples:
    "Files: out/a.tmp, out/b.tmp, out/list.txt\n\nRequest: clear the tmp files out of out": del out\*.tmp
    "Files: 草稿.md, 旧/说明.md\n\nRequest: 把草稿改名叫 终稿.md，放到 归档 里": mkdir 归档 & move 草稿.md 归档\终稿.md
    "Files: a.txt\n\nRequest: thanks a lot": NONE

fields:
  instructions: >-
    List the fewest fields that must be copied from each document so that the request can be answered, as JSON. The name
    of each document's file is known already. Whether a document says something is a flag, and text is only for names.
  opening: "Okay, in short. To answer that, I need from each document:"
  most_tokens: 200
  examples:
    ? "One of the documents:\nInvoice 114 from Acme Ltd. Issued 3 May 2024. Total due: 480.00\n\nRequest: what do the May invoices come to"
    : '[{"about": "The day on which it was issued", "type": "date", "name": "issued"}, {"about": "The total due", "type": "number", "name": "total"}]'
    ? "One of the documents:\nLease of Flat 2. Tenant: Kim Larsen. Cats may be kept.\n\nRequest: 哪些租约写明不许养宠物"
    : '[{"about": "The tenant", "type": "text", "name": "tenant"}, {"about": "Whether it says that no pets may be kept", "type": "flag", "name": "pets_banned"}]'
    ? "One of the documents:\n供货协议 供方：华星纸业 保修期两年。\n\nRequest: 哪几家的协议没有保修？"
    : '[{"about": "供货的公司", "type": "text", "name": "供方"}, {"about": "是否约定了保修", "type": "flag", "name": "有保修"}]'

versions:
  instructions: Name the earlier and the later version of the document that the request wants compared.
  most_tokens: 100
  examples:
    "Files: 须知.md, 协议-对方回稿.docx, 协议.docx\n\nRequest: 对方改了协议的哪些地方": '{"earlier":"协议.docx","later":"协议-对方回稿.docx"}'
    "Files: terms-2025.pdf, terms-2024.pdf, menu.pdf\n\nRequest: what's new in terms-2025.pdf against last year's": '{"earlier":"terms-2024.pdf","later":"terms-2025.pdf"}'

letters:
  instructions: >-
    Name the template, the table that has a row for each file to be made, the folder for those files, and their format.
    If the request gives no folder, choose a short name.
  most_tokens: 120
  examples:
    "Files: guests.csv, costs.csv, invite.docx\n\nRequest: everyone on the guest list needs the invitation": '{"template":"invite.docx","table":"guests.csv","folder":"invitations","format":"same as the template"}'
    "Files: 证书.docx, 须知.docx, 学员.xlsx\n\nRequest: 给每个学员出一份证书，要 PDF，放到 结业 里": '{"template":"证书.docx","table":"学员.xlsx","folder":"结业","format":"PDF"}'

differences:
  instructions: Say what each request wants.
  most_tokens: 16
  choices:
    told: list the differences between versions
    saved: save the differences as a file
    other: look up or edit something
  examples:
    "Request: what did they change in the agreement": told
    "Request: change the fee in the agreement to 40": other
    "Request: 比一下两版，出一份带修订的给我": saved
    "Request: 哪家的报价更低，差多少": other
    "Request: 新的须知和去年那份有什么不一样": told
    "Request: how did turnover change from May to June": other
    "Request: Put the changes from draft 1 to draft 2 in changes.docx": saved
    "Request: compare the warranties that the three suppliers offer": other
    "Request: 最新版里押金是多少": other

how many files:
  instructions: "Say whether each request is a mail merge: a template filled in once for each person or row."
  most_tokens: 16
  choices:
    each: mail merge
    other: something else
  examples:
    "Request: everyone on the guest list needs the invitation, with their own name in": each
    "Request: list every guest who has not replied in chase.txt": other
    "Request: 给学员们把证书出一下": each
    "Request: 每个学员交了多少钱": other
    "Request: merge the two lists into one workbook": other
    "Request: fill in the claim form from trips.csv": each
    "Request: 给全体员工写一份放假通知": other
