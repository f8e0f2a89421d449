# What a request is, and what it means.

# Its examples are those in tasks.yaml, as earlier turns. As a list in the instructions they did far worse.
choose:
  instructions: You sort requests to an office assistant. Reply with the kind of work that each one needs.
  most_tokens: 24

# Requests for two tasks, by their names in tasks.yaml.
two steps:
  examples:
    Total the March orders and put the figure in march.txt: count write_file
    查一下报销上限，然后写进 备忘.md: look_up write_file

confirm:
  instructions: Read the message, and answer the question about it with "yes" or "no".
  most_tokens: 8
  examples:
    "Message: Cheers, see you tomorrow\nDoes it ask to delete, move or rename files, or to run a command?": '"no"'
    "Message: 通讯录里老王的电话换成 5521 了\nDoes it want something in a file to be changed or added?": '"yes"'
    ? "Message: What does the plan say about the new price?\nDoes it want something in a file to be changed or added?"
    : '"no"'
    "Message: 把结论存到 结论.md\nDoes it ask for a file to be made?": '"yes"'
    "Message: Keep the poem as rain.docx\nDoes it ask for a file to be made?": '"yes"'
    "Message: 先存起来吧\nDoes it ask for a file to be made?": '"yes"'
    "Message: Write me a haiku about rain\nDoes it ask for a file to be made?": '"no"'
    "Message: Clear out the temp files\nDoes it ask to delete, move or rename files, or to run a command?": '"yes"'
    "Message: The to-do list needs 'call Sam' too\nDoes it want something in a file to be changed or added?": '"yes"'
    "Message: 去广州开会，一天的餐补是多少\nIs it about the weather or the temperature?": '"no"'
    "Message: Will I want gloves in Riga?\nIs it about the weather or the temperature?": '"yes"'
    "Message: Right, understood\nDoes it tell something to keep in mind for later?": '"no"'
    "Message: 你还记得我住哪儿吗\nDoes it tell something to keep in mind for later?": '"no"'
    "Message: I'm vegetarian, don't forget\nDoes it tell something to keep in mind for later?": '"yes"'

# Given a way to say that the message is clear already, the model says so of "who supplies those?" too.
standalone:
  instructions: >-
    Rewrite the user's new message so that it can be understood without the conversation, in its own language. Say what
    its words such as 'it' or 'those' stand for. If it is clear by itself, repeat it.
  most_tokens: 120
  examples:
    ? "User: How many orders came from Leeds?\nAssistant: 41.\n\nNew message: and York?"
    : How many orders came from York?
    "User: 合同哪天到期？\nAssistant: 6 月 30 日。\n\nNew message: 帮我写一句生日祝福": 帮我写一句生日祝福
    "User: 哪个月的运费最高？\nAssistant: 一月，820 元。\n\nNew message: 最低的呢": 哪个月的运费最低？
    ? "User: What does a chair cost?\nAssistant: 35 euros.\n\nNew message: And six of them?"
    : What do six chairs cost at 35 euros each?
    ? "User: Which vans are free?\nAssistant: V2 and V5.\n\nNew message: who drove them last"
    : Who drove the vans V2 and V5 last?
    ? "User: Think of a motto\nAssistant: Bread worth waking for.\n\nNew message: shorter"
    : Make the motto shorter
    ? "User: 甲乙两组各多少人？\nAssistant: 甲组 12 人，乙组 17 人。\n\nNew message: 它们差多少？"
    : 甲组 12 人，乙组 17 人，两组差多少？
    ? "User: When does the bus leave?\nAssistant: At 7:10.\n\nNew message: move that to 7:30"
    : Move the time of the bus to 7:30
    ? "User: Is it raining in Lyon?\nAssistant: No.\n\nNew message: Draft a note asking Kim for the keys"
    : Draft a note asking Kim for the keys

mood:
  instructions: Say what kind of message each one is.
  most_tokens: 12
  choices:
    order: Asks to do something
    small_talk: Small talk
    question: Asks a question
  examples:
    Which parcels were returned?: question
    小金的包裹都不要了，退回去: order
    Kim is moving. Get her the lightest van, if one is free: order
    V2 是谁租的？: question
    好的，明天见: small_talk
    List the closed tickets: question
    V2 周五没人用的话就给小周留着，不然算了: order
    Could you close ticket T4?: order
    Tell me whether the rent has been paid: question
    Lovely, cheers: small_talk
    帮我看看工单关了没有: question
    The T5 ticket is no longer needed: order
