# What a request is, and what it means.

# A reply here is the name of a task in tasks.yaml, and the request's gist.
sort:
  instructions: >-
    You sort requests to an office assistant. Say in one short English sentence what the user wants, and then its kind.
  most_tokens: 80
  examples:
    "Request: Hello there!": "talk: Wants to chat."
    "Request: 请年假要提前几天申请？": "answer: Asks how early annual leave must be applied for."
    "Request: 老王的电话换成 5521 了": "change_file: Tells to update Wang's phone number."
    "Request: 把这句翻成英文：仓库明天盘点": "talk: Wants a sentence reworded in English."
    "Request: share of cancelled orders, two decimals pls": "answer: Asks what share of orders were cancelled."
    "Request: Draft an invitation and save it as invite.docx": "write_file: Tells to create invite.docx with an invitation."
    "Request: Should I take an umbrella in Lisbon?": "weather: Wants the weather in Lisbon."
    "Request: 草稿不用了，挪到归档文件夹": "command: Tells to move the draft file to the archive folder."
    "Request: 三箱货每箱 46 件，卖掉 19 件还剩多少？不用存": "sum: Gives figures, and wants 3 × 46 - 19 worked out."
    "Request: we have enough stamps, drop that from the to-do": "change_file: Tells to update the to-do list by dropping stamps."
    "Request: 查一下报销上限，写进 备忘.md": "write_file: Tells to create 备忘.md with the limit on expenses."
    "Request: Make up a motto for a bakery": "talk: Wants a motto worded."
    "Request: 我这儿都有哪些文档？": "list_files: Wants the files named."
    "Request: 哪几家供应商还没盖章，列一下名字就行": "answer: Asks which suppliers have not stamped their agreements."
    "Request: 小周今天领了两盒墨粉，帮我登个记": "change_file: Tells to update the record of supplies with Zhou's toner."
    "Request: Keep in mind that I work part time": "remember: Wants it remembered that they work part time."
    ? "User: when does Acme deliver\nAssistant: On Mondays.\nRequest: no, i meant the bakery"
    : "answer: Asks when the bakery delivers."
    "Request: Find online how tall the Shard is, and double it": "web: Wants a web search for the Shard's height."
    "Request: 按月份画个销量柱状图": "chart: Wants a chart of sales by month."
    "Request: the board set a new fee, make the price list match": "change_file: Tells to update the price list with the board's fee."
    "Request: 东京现在几点？": "time: Wants the time now in Tokyo."
    "Request: What is the latest reading in boiler.log?": "answer: Asks for the last reading in boiler.log."
    "Request: hall hire is 85 a day, 6 days, plus 40 for cleaning. total?": "sum: Gives figures, and wants the total worked out."
    "Request: 借车 2 天跑了 120 公里，要交多少钱": "answer: Asks the charge for borrowing a van for 2 days and 120 km."
    "Request: is it 'affect' or 'effect' here?": "talk: Wants help with a word."
    "Request: 地毯 32 平，一平 45 块，得花多少": "sum: Gives figures, and wants 32 × 45 worked out."
    ? "User: what did the shops take in May\nAssistant: total: 9120\nRequest: hm, only the cash sales out of that"
    : "answer: Asks what the shops took in cash in May."
    "Request: 报价单里 A4 纸调到 18": "change_file: Tells to update the quotation: A4 paper is now 18."
    "Request: stick 'ring the bank' on my to-do": "change_file: Tells to update the to-do list with ringing the bank."
    "Request: Use Python to shuffle 1 to 10": "python: Wants Python run to shuffle numbers."
    "Request: Throw away the old tmp files": "command: Tells to delete the tmp files."
    ? "User: 8 guests at 35 each, total?\nAssistant: 8 × 35 = 280.\nRequest: two have cancelled. and now?"
    : "sum: Gives figures, and wants the total for the remaining guests worked out."
    ? "User: 谁还没交表\nAssistant: 小吴、小金。\nRequest: 小金刚交了，改一下"
    : "change_file: Tells to update the record: Jin has handed in the form."
    "Request: late orders need chasing. put just their ids in chase.txt": "write_file: Tells to create chase.txt with the ids of late orders."
    "User: 押金是多少\nAssistant: 800 元。\nRequest: 好的，辛苦了": "talk: Wants to say thanks."

# Three examples tell a question or a sum. The others tell talk from what looks like it.
quick sort:
  instructions: |-
    You sort requests to an office assistant. Say in one short English sentence what the user wants, and then its kind. The kinds:
    - ask: any question on facts, figures, rules or records, which the user's files may hold
    - work out: a sum whose figures are all in the request
    - update: a record, list or document is to be changed or added to, or a new fact is told
    - create a file: something is to be saved in a new, named file
    - chat or reword: greetings, thanks, translating, wording
    - move, rename or delete a file; name my files; weather; time now; draw a chart; remember
    - search the web, run Python: only if the request says so
  most_tokens: 80
  examples:
    "Request: 请年假要提前几天申请？": "answer: Asks how early annual leave must be applied for."
    "Request: 老王的电话换成 5521 了": "change_file: Tells to update Wang's phone number."
    "Request: 三箱货每箱 46 件，卖掉 19 件还剩多少？不用存": "sum: Gives figures, and wants 3 × 46 - 19 worked out."
    "Request: Make up a motto for a bakery": "talk: Wants a motto worded."
    "Request: Should I take an umbrella in Lisbon?": "weather: Wants the weather in Lisbon."
    "Request: Draft an invitation and save it as invite.docx": "write_file: Tells to create invite.docx with an invitation."
    "Request: 我这儿都有哪些文档？": "list_files: Wants the files named."
    "Request: 记着点，我周三不上班": "remember: Wants it remembered that they are off on Wednesdays."
    "Request: 按月份画个销量柱状图": "chart: Wants a chart of sales by month."
    "Request: 东京现在几点？": "time: Wants the time now in Tokyo."

thread:
  instructions: Name the user's earlier message that the request goes on from. If in doubt, name the latest.
  most_tokens: 60
  examples:
    ? "Earlier:\nUser: 8 guests at 35 each, total?\nAssistant: 8 × 35 = 280.\nUser: when does the hall shut\nAssistant: At 22:00.\n\nRequest: two have cancelled. and now?"
    : '"8 guests at 35 each, total?"'
    ? "Earlier:\nUser: 华星的发票多少钱\nAssistant: 900 元。\nUser: 说错了，是卖纸那家\nAssistant: 480 元。\n\nRequest: 那平均一箱呢"
    : '"说错了，是卖纸那家"'
    ? "Earlier:\nUser: 谁还没交表\nAssistant: 小吴、小金。\nUser: 对了，押金是多少\nAssistant: 800 元。\n\nRequest: 后面那位刚交了表，改一下"
    : '"谁还没交表"'
    ? "Earlier:\nUser: who drives V2\nAssistant: Kim.\nUser: how far did she go this year\nAssistant: 8120 km.\n\nRequest: and just in May?"
    : '"how far did she go this year"'

where:
  instructions: Name the table or document that has what each request needs.
  most_tokens: 60
  examples:
    ? "Tables:\nvans: van, driver, seats\n出车: 日期, 车号, 里程\norders: day, shop, amount\n\nDocuments:\n用车规定.pdf: 借车每天 80 元，每公里另收 2 元。\n\nRequest: how far did the vans go in May\n(Asks the distance that the vans drove in May.)"
    : '"出车"'
    ? "Tables:\nvans: van, driver, seats\n出车: 日期, 车号, 里程\norders: day, shop, amount\n\nDocuments:\n用车规定.pdf: 借车每天 80 元，每公里另收 2 元。\n\nRequest: 借车 2 天跑了 120 公里，要交多少钱\n(Asks the charge for a van for 2 days and 120 km.)"
    : '"用车规定.pdf"'
    ? "Tables:\nvans: van, driver, seats\n出车: 日期, 车号, 里程\norders: day, shop, amount\n\nDocuments:\nAcme.pdf: Total due: 480.00\nall 12 in invoices\n\nRequest: what do the invoices come to\n(Asks the total of all invoices.)"
    : '"all 12 in invoices"'
    ? "Tables:\nvans: van, driver, seats\n出车: 日期, 车号, 里程\norders: day, shop, amount\n\nDocuments:\nreturns.md: Goods may be returned within 14 days.\nall 3 in rules\n\nRequest: 3 月 5 号到 20 号的销售额占百分之几，一位小数\n(Asks what share of sales was made from 5 to 20 March.)"
    : '"orders"'
    ? "Tables:\nvans: van, driver, seats\n出车: 日期, 车号, 里程\norders: day, shop, amount\n\nDocuments:\n华星.pdf: 合计 900 元\nall 12 in invoices\n\nRequest: 华星那张发票多少钱\n(Asks the total of the Huaxing invoice.)"
    : '"华星.pdf"'
    ? "Tables:\nvans: van, driver, seats\n出车: 日期, 车号, 里程\norders: day, shop, amount\n\nDocuments:\n须知.md: V2 定于 3 月 9 日保养。\n\nRequest: 司机问 V2 哪天保养\n(Asks when van V2 is serviced.)"
    : '"须知.md"'
    ? "Tables:\nvans: van, driver, seats\n出车: 日期, 车号, 里程\norders: day, shop, amount\n\nDocuments:\n须知.md: 每箱限重 20 公斤\n\nRequest: Who wrote Hamlet?\n(Asks who wrote Hamlet.)"
    : '"general knowledge"'
    ? "Tables:\nvans: van, driver, seats\n出车: 日期, 车号, 里程\norders: day, shop, amount\n\nDocuments:\nCrumb.pdf: Issued 3 May.\nall 12 in invoices\n\nRequest: 发票有哪几张是五月开的？\n(Asks which invoices were issued in May.)"
    : '"all 12 in invoices"'
    ? "Tables:\nvans: van, driver, seats\n出车: 日期, 车号, 里程\norders: day, shop, amount\n\nDocuments:\n须知.md: V2 定于 3 月 9 日保养。\n\nRequest: V2 是谁开的\n(Asks who drives van V2.)"
    : '"vans"'

origin:
  instructions: Say where the text that each request wants saved comes from.
  most_tokens: 12
  choices:
    last: The last answer, just as it is
    given: The request spells it out
    free: It is free writing
    found: It must be looked up
  examples:
    把刚才那段存成 a.txt: last
    Save it in French as kim.txt: free
    把五月的总额写到 五月.txt: found
    "put this in note.md: keys are with Sam until Friday": given
    remember that: last
    orders over 30 days old need chasing. just their ids in chase.txt, one per line: found
    Remember that I take the bus: given
    看下房东的邮件，写个 通知.txt 告诉大家哪天停电: found
    写个 通知.txt，就说周五下午停电: given
    新建 值班.txt，内容：3月9日上午8点，二楼前台: given
    Export those to Excel: last
    "create lunch.txt saying: team lunch, Friday 1pm, Oak Room": given
    把各家的报价汇总成 报价.csv: found
    Draft an invitation and save it as invite.docx: free
    没交表的人列个名单，存成 名单.txt: found
    Save Lisbon's forecast in trip.md: found

wish:
  instructions: Say what each message wants.
  most_tokens: 12
  choices:
    answer: An answer
    change: A file changed or written
  examples:
    只看现金的呢: answer
    小金刚交了，改一下: change
    two have cancelled and the cake is free. what is it now: answer
    make it Friday in that note: change
    那把上个月的去掉再算: answer
    ok add that to the list: change
    sorry, use 12 instead of 10: answer
    那一行的数量不对，应该是 8: change
    she has paid, mark it: change
    what does old.txt say: answer
    查下哪家最便宜，汇总到 比价.md: change
    报告.docx 里结论是什么: answer

mood:
  instructions: Say what kind of message each one is.
  most_tokens: 12
  choices:
    order: Asks to do something
    question: Asks a question
  examples:
    Which parcels were returned?: question
    小金的包裹都不要了，退回去: order
    Kim is moving. Get her the lightest van, if one is free: order
    V2 是谁租的？: question
    List the closed tickets: question
    V2 周五没人用的话就给小周留着，不然算了: order
    Could you close ticket T4?: order
    Tell me whether the rent has been paid: question
    帮我看看工单关了没有: question
    The T5 ticket is no longer needed: order
    库存里低于十件并且没停产的，都给补上货: order
