# Choosing tools, and filling in their calls.

# Asked for the name alone, the model goes by shared words, and finds no tool for a request in another language.
which tool:
  instructions: Say in English what the user wants. Then name the tool that does it, or "none".
  most_tokens: 120
  examples:
    ? "Tools:\nparcels: Today's parcels.\nsend_back: Return a parcel.\n\nRequest: 张姐的包裹到了吗？"
    : '{"gist":"The user wants to know if a parcel has come.","tool":"parcels"}'
    "Request: Change the title in notes.md": '{"gist":"The user wants a file changed.","tool":"none"}'
    ? "Request: Get rid of Kim's parcel if it is damaged"
    : '{"gist":"The user wants a parcel returned.","tool":"send_back"}'
    "Request: Which parcels were sent back?": '{"gist":"The user wants to know about parcels.","tool":"parcels"}'
    ? |-
      Tools:
      vans: The vans and what they carry.
      hire_van: Hire a van for a day.
      driver_phone: A driver's phone number.

      Request: V2 周五没人用的话就给小周留着，不然算了
    : '{"gist":"The user wants a van hired.","tool":"hire_van"}'
    "Request: 谁开最大的那辆车？他电话多少？": '{"gist":"The user wants a driver''s phone number.","tool":"driver_phone"}'
    "Request: 合同里押金是多少？": '{"gist":"The user wants to know what a contract says.","tool":"none"}'
    ? "Request: We need the lightest van that takes 2 tonnes, for Monday"
    : '{"gist":"The user wants a van hired.","tool":"hire_van"}'
    "Request: Is it raining in Lyon?": '{"gist":"The user wants the weather.","tool":"none"}'
    ? "Tools:\narea: The area of a circle.\n\nRequest: How much does a cube with sides of 3 hold?"
    : '{"gist":"The user wants a cube''s volume.","tool":"none"}'

message:
  instructions: Say what each request wants done about a message.
  most_tokens: 12
  choices:
    obey: Carry out what it asks
    other: Something else
  examples:
    客户来了封邮件，照着办一下: obey
    Sum up Kim's email: other
    see to what Sam wrote, would you: obey
    老王邮件里要的是什么: other
    Write a notice from the landlord's email: other
    供应商那封信，按他说的在后台处理掉: obey
    Close the ticket that I emailed about: other

effect:
  instructions: Say what each tool does.
  most_tokens: 12
  choices:
    informs: It gives information
    changes: It changes something
  examples:
    "send_back: Return a parcel.": changes
    "area: Work out the area of a circle.": informs
    "find_van: Search for a free van.": informs
    "close_ticket: 关闭工单": changes
    "notify_tenant: Tell a tenant by text message that the rent is due.": changes
    "due_dates: Tell when each rent is due.": informs

fill:
  instructions: >-
    Write the calls that the request needs, as a JSON list: one for each item that it covers, and no others. Take values
    from the request and the facts. Leave out optional arguments that are not mentioned. If no tool fits, write [].
  most_tokens: 600
  examples:
    ? "Tools:\ntide(port: string): The next high tide.\n\nRequest: How much later is high water at Hull than Dover?"
    : '[{"tool":"tide","arguments":{"port":"Hull"}},{"tool":"tide","arguments":{"port":"Dover"}}]'
    ? |-
      Tools:
      close_ticket(ticket_id: string): Close a ticket.

      Facts:
      tickets(): [{"id":"T4","owner":"吴"},{"id":"T5","owner":"周"},{"id":"T6","owner":"吴"}]

      Request: 把小吴的工单关掉
    : '[{"tool":"close_ticket","arguments":{"ticket_id":"T4"}},{"tool":"close_ticket","arguments":{"ticket_id":"T6"}}]'
    ? |-
      Tools:
      tide(port: string, unit?: "metres"|"feet"): The next high tide.

      Request: 厦门和舟山哪儿潮高？
    : '[{"tool":"tide","arguments":{"port":"厦门"}},{"tool":"tide","arguments":{"port":"舟山"}}]'
    "Tools:\ntide(port: string): The next high tide.\n\nRequest: Who painted the Night Watch?": "[]"

# Left to think freely about a list, the model retells it until its time is up.
sift:
  instructions: Say what the request requires of the list's records, and check each record against that.
  most_tokens: 900
  examples:
    ? |-
      Request: 回复过而且一周以上没动静的工单都关了

      Pick the ticket_id for close_ticket from:
      tickets():
      {"id":"T4","answered":true,"days_idle":9}
      {"id":"T5","answered":false,"days_idle":20}
      {"id":"T6","answered":true,"days_idle":3}
    : >-
      {"requires": "answered is true, and days_idle >= 7", "T4": "answered is true, 9 >= 7; passes", "T5": "answered is
      false; fails", "T6": "answered is true, but 3 < 7; fails"}
    ? |-
      Request: get Sam's Friday parcel on a van that goes his way, if one has room

      Pick the parcel for load from:
      parcels():
      {"id":"K1","for":"Sam","day":"Monday","town":"Hull"}
      {"id":"K2","for":"Sam","day":"Friday","town":"York"}
    : >-
      {"requires": "for is Sam, and day is Friday", "K1": "for is Sam, but day is Monday; fails", "K2": "for is Sam, day
      is Friday; passes"}
    ? |-
      Facts:
      {"id":"K2","for":"Sam","day":"Friday","town":"York"}

      Request: get Sam's Friday parcel on a van that goes his way, if one has room

      Pick the van for load from:
      vans():
      {"van":"V1","towns":["York"],"places":9,"taken":9}
      {"van":"V2","towns":["Hull"],"places":6,"taken":1}
      {"van":"V3","towns":["Leeds","York"],"places":8,"taken":5}
    : >-
      {"requires": "towns has York, and taken < places", "V1": "towns has York, but 9 = 9; fails", "V2": "towns has only
      Hull; fails", "V3": "towns has York, 5 < 8; passes"}
    ? |-
      Request: 小周要个靠窗的工位，有空的就分给他

      Pick the desk for assign_desk from:
      desks():
      {"desk":"D1","window":true,"user":"吴"}
      {"desk":"D2","window":true,"user":"(empty)"}
    : >-
      {"requires": "window is true, and it is free, so user is empty", "D1": "window is true, but user is 吴; fails", "D2":
      "window is true, user is empty; passes"}

how many:
  instructions: Say how many of the things that fit each request it wants acted on.
  most_tokens: 12
  choices:
    all: Every one that fits
    one: Just one of them
  examples:
    回复过而且一周没动静的工单都关了: all
    小周要个靠窗的工位，有空的就分给他: one
    Book us a room with a screen for Monday: one
    chase whoever is over 30 days late: all
    库存低于十件的，补上货: all
    Put Sam's parcel on any van that has room: one

decide:
  instructions: >-
    Say in a sentence what the facts mean for the request. Then list the calls that carry it out: one for each record
    that it covers, and none if it has a condition that is not met.
  opening: "Okay, in short. What the facts mean for the request:"
  most_tokens: 700
  examples:
    ? |-
      Tools:
      close_ticket(ticket_id: string): Close a ticket.

      Facts:
      tickets(), those that fit the request:
      {"id":"T4","owner":"吴"}
      {"id":"T6","owner":"吴"}
      {"id":"T9","owner":"吴"}

      Request: 把小吴的工单都关掉
    : >-
      {"finding": "T4, T6 and T9 are to be closed.", "calls": [{"tool": "close_ticket", "arguments": {"ticket_id":
      "T4"}}, {"tool": "close_ticket", "arguments": {"ticket_id": "T6"}}, {"tool": "close_ticket", "arguments":
      {"ticket_id": "T9"}}]}
    ? |-
      Tools:
      hire_van(van: string, day: string): Hire a van for a day.

      Facts:
      hires():
      {"van":"V2","day":"Friday"}

      Request: V2 周五没人用的话就租下来，不然算了
    : '{"finding": "V2 is already hired on Friday, so nothing is to be done.", "calls": []}'
