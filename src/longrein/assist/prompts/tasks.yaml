# The tasks that a small model chooses from, in the order in which it is shown them. `Task` describes the fields.

sum:
  label: Work out a sum from figures in the request
  function: sums:work_out
  needs: [calculate]
  examples: ["What's 17% of 2340?", "三箱货每箱 46 件，卖掉 19 件还剩多少？",
    "Ann has 12 pens and buys 3 packs of 8. How many has she now?"]

list_files:
  label: List the files
  function: files:list_files
  needs: [files_list]
  confirmation: Does it ask which files there are?
  examples: ["我这儿都有哪些文档？", "What's in my folder?"]

change_file:
  label: Change or add something in an existing file
  function: files:change_file
  needs: [files_edit]
  confirmation: Does it want something in a file to be changed or added?
  examples: ["Set the timeout to 30 in app.ini", "通讯录里老王的电话换成 5521 了",
    "The to-do list needs 'call Sam' too", "价目表上的洗车降到 25 元"]

write_file:
  label: Write a new file
  function: files:write_file
  needs: [files_write]
  confirmation: Does it ask for a file to be made?
  examples: ["Draft an invitation and save it as invite.docx", "新建一个 待办.txt，写上买打印纸"]

weather:
  label: Get the weather in a place
  function: one_call:tell_weather
  needs: [weather_now, weather_forecast]
  doubt: Is it about the weather or the temperature?
  examples: ["Should I take an umbrella in Lisbon?", "南京和合肥哪儿更热？", "cities.txt 里那几个地方冷不冷"]

time:
  label: Tell the date or time
  function: one_call:use
  arguments: [time_now]
  needs: [time_now]
  confirmation: Does it ask for the date or the time?
  examples: ["东京现在几点？"]

web:
  label: Search the web or open a link
  function: one_call:use
  arguments: [web_search, web_fetch]
  needs: [web_search, web_fetch]
  doubt: Does it ask to search online, or to open a link?
  examples: ["上网查查最近有什么展览", "Find online how tall the Shard is, and double it",
    "What's on https://example.com/news ?"]

command:
  label: Delete, move or rename files, or run a command
  function: commands:run_command
  needs: [shell_run]
  confirmation: Does it ask to delete, move or rename files, or to run a command?
  examples: ["把 草稿.md 挪到归档文件夹", "Throw away the old tmp files", "run git status"]

python:
  label: Write and run Python
  function: commands:run_python
  needs: [python_run]
  confirmation: Does it ask for code to be run?
  examples: ["Use Python to shuffle 1 to 10"]

count:
  label: Count or compare rows in the user's tables
  function: tables.count:count
  first_look: tables.count:from_database
  needs: [sql_query]
  examples: ["上个月哪个产品卖得最好？", "How many orders were cancelled?", "What is the average delivery time?",
    "退货占全部订单的比例是多少？", "In scores.csv, who won most often?", "Which customers have never paid?"]

save_rows:
  label: Draw a chart or export rows
  function: tables.save:save
  needs: [chart, sql_export]
  confirmation: Does it ask for a chart, or for rows to be exported?
  examples: ["按月份画个销量柱状图", "Export the unpaid invoices to Excel"]

change_cells:
  label: Change cells of a workbook
  function: tables.cells:change_cells
  needs: [sheet_edit]

# It stands for one task a skill, with the skill's description as the example.
skill:
  label: Follow the skill {}
  function: skills:follow
  needs: [skill_read]

remember:
  label: Remember it for later
  function: remember:remember
  needs: [memory_save]
  confirmation: Does it tell something to keep in mind for later?
  examples: ["以后都叫我老陈", "Keep in mind that I work part time"]

talk:
  label: Just talk
  function: look_up:talk
  examples: ["Hello there!", "好的，辛苦了", "Think of a name for my bakery", "把这句翻成英文：会议改到下午",
    "Shorten this: we are sorry that the file is late", "写一首关于下雪的小诗", "Once more, in German",
    "先这样吧，回头再聊"]

know:
  label: General knowledge
  function: look_up:general
  examples: ["What is the boiling point of water?", "长江有多长？", "Who wrote Hamlet?"]

look_up:
  label: Look it up in the user's files
  function: look_up:look_up
  needs: [docs_search, files_read, memory_search]
  examples: ["请年假要提前几天申请？", "What did we agree with the landlord?", "我工龄 3 年，按制度补贴是多少？",
    "What is the last error in server.log?", "我平时爱喝什么？", "Summarise the minutes", "资料里说这座桥是谁修的？"]
