# Routines. These are asked only if the request has a word of time in it, or the user has some routine.

routine:
  instructions: >-
    A routine is work that the assistant does by itself at set times in the future. Say what each request wants.
  most_tokens: 16
  choices:
    add: set up work for later times
    list: list the routines
    change: move a routine to another time or address
    pause: pause a routine
    resume: resume a routine
    run: run a routine now
    remove: delete a routine
    other: answer or edit something now
  examples:
    "Request: each Friday at 4 mail me the open orders": add
    "Request: 每个月的房租是多少": other
    "Request: 每天下班前看看有没有新发票，有的话告诉我": add
    "Request: what is the weekly average of visits": other
    "Request: 我设了哪些定时任务": list
    "Request: hold the stock report until further notice": pause
    "Request: 把每个门店的销量加起来": other
    "Request: 考勤提醒改到八点半": change
    "Request: when is the cleaning scheduled": other
    "Request: remind me tomorrow at noon to ring the bank": add
    "Request: 库存日报不要了，以后别发": remove
    "Request: 订饭的提醒取消吧": remove
    "Request: 写一份本周的周报": other
    "Request: start sending the stock report again": resume
    "Request: add to the rota that Kim works Mondays": other
    "Request: 现在就把那个定时任务跑一次": run
    "Request: list every supplier and its daily rate": other
    "Request: 任务清单里还有什么没做": other

routine form:
  instructions: >-
    Fill in the form for each routine. Give the time on the 24-hour clock, or leave it empty if none is said.
    As the work, copy the request's own words for what is to be done, without when and without where to send it.
  most_tokens: 220
  examples:
    "Request: each Friday at 4 in the afternoon list the open orders by customer and mail kim@example.com":
      '{"days": "every Friday", "time": "16:00", "work": "list the open orders by customer", "only_if_any": false, "is_reminder": false}'
    "Request: 工作日早上八点半看看有没有新发票，有的话告诉我，没有就别发":
      '{"days": "working days", "time": "08:30", "work": "看看有没有新发票", "only_if_any": true, "is_reminder": false}'
    "Request: 每月 5 号把上个月的报销按部门汇总成表格，发到群里":
      '{"days": "day 5 of the month", "time": "", "work": "把上个月的报销按部门汇总成表格", "only_if_any": false, "is_reminder": false}'
    "Request: remind me tomorrow at noon to ring the bank":
      '{"days": "tomorrow only", "time": "12:00", "work": "ring the bank", "only_if_any": false, "is_reminder": true}'
    "Request: 考勤提醒改到晚上七点":
      '{"days": "not said", "time": "19:00", "work": "", "only_if_any": false, "is_reminder": false}'
    "Request: on Tuesdays and Thursdays at ten count the empty rooms":
      '{"days": "other", "time": "10:00", "work": "count the empty rooms", "only_if_any": false, "is_reminder": false}'
    "Request: every 30 minutes look for errors in the boiler log, and warn me if there are any":
      '{"days": "every 30 minutes", "time": "", "work": "look for errors in the boiler log", "only_if_any": true, "is_reminder": false}'
    "Request: 每天中午十二点提醒我订饭":
      '{"days": "every day", "time": "12:00", "work": "订饭", "only_if_any": false, "is_reminder": true}'
    "Request: 每周三下午两点查一下库存少于 10 件的商品":
      '{"days": "every Wednesday", "time": "14:00", "work": "查一下库存少于 10 件的商品", "only_if_any": false, "is_reminder": false}'

which routine:
  instructions: Name the routine that the request is about.
  most_tokens: 40
  examples:
    "open-orders: List the open orders\n新发票: 看看有没有新发票\n\nRequest: 发票那个先停一下": '"新发票"'
    "open-orders: List the open orders\n\nRequest: pause the hiring of drivers": '"none of them"'
    "rooms: Count the empty rooms\nstock: Which goods are low\n\nRequest: run the rooms one now": '"rooms"'
