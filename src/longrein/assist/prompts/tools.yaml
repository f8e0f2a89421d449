# Choosing tools, and filling in their calls.

# Asked for the name alone, the model goes by shared words, and finds no tool for a request in another language.
pick:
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

stance:
  instructions: Say what the message has to do with the action.
  most_tokens: 12
  choices:
    orders: It tells you to do this
    asks: It only asks about this
    other: It wants something else
  examples:
    "Action: send_back: Return a parcel.\nMessage: 小金那几个包裹，破了的都退掉": orders
    "Action: send_back: Return a parcel.\nMessage: Has K7 been sent back?": asks
    "Action: close_ticket: Close a ticket.\nMessage: Hire V2 for Monday if it is free, or else tell me": other
    "Action: hire_van: Hire a van for a day.\nMessage: Close T4, and get Kim a van for Friday": orders
    "Action: close_ticket: Close a ticket.\nMessage: 小周的工单都关了吗": asks
    "Action: return_van: End a hire.\nMessage: Get Kim a van for Friday": other

condition:
  instructions: Say whether each request is to be carried out in any case.
  most_tokens: 14
  choices:
    always: Do it in any case
    only_if: Do it only if something is so
  examples:
    Order more toner if we have fewer than 5: only_if
    把小周的工单都关掉: always
    V2 周五没人用的话就租下来，不然不用了: only_if
    Hire the lightest van that can take 2 tonnes, for Monday: always
    查查 K7 到了没有，没到就催一下: only_if
    Kim has left. Close all of her tickets: always
    Send the parcel back, unless it has been opened: only_if
    小吴垫了运费，把钱还给他: always
    Find Kim the cheapest slot that is long enough, and take it: always
    K7 寄错了，退回去吧: always

holds:
  instructions: >-
    The request is to be carried out only on a condition. Name the condition, say what the facts show, and then whether
    the condition is met.
  most_tokens: 140
  examples:
    ? |-
      Facts:
      hires(): [{"van":"V2","day":"周五"}]

      Request: V2 周五没人用的话就租下来，不然不用了
    : '{"condition":"V2 周五没人用","found":"V2 周五已被租用，有人用。","met":"no"}'
    ? "Facts:\ntoners(): 3\n\nRequest: Order more toner if we have fewer than 5"
    : '{"condition":"fewer than 5 toners","found":"We have 3, which is fewer than 5.","met":"yes"}'
    ? |-
      Facts:
      weight(parcel="K7"): 12

      Request: Should K7 weigh over 20, book a courier. If not, leave it
    : '{"condition":"K7 weighs over 20","found":"K7 weighs 12, which is not over 20.","met":"no"}'
    ? |-
      Facts:
      hires(): [{"van":"V1","day":"Monday"},{"van":"V3","day":"Friday"}]

      Request: Hire V1 for Friday if it is free
    : '{"condition":"V1 is free on Friday","found":"V1 is hired only on Monday, not on Friday.","met":"yes"}'
    ? |-
      Facts:
      parcel(id="K7"): {"state":"运输中"}

      Request: 查查 K7 到了没有，没到就催一下
    : '{"condition":"K7 还没到","found":"K7 在运输中，还没到。","met":"yes"}'

parts:
  instructions: Say how many kinds of task each request asks for.
  most_tokens: 10
  choices:
    several: Several different tasks
    one: One kind of task
  examples:
    小周的工单都关掉，一个不留: one
    Close T4, and get Kim a van for Friday: several
    See if V2 is free, and hire it if so. Otherwise just tell me: one
    把 K7 退回去，再给小金发条短信: several
    小吴垫了运费，把钱还给他: one
    What is the area of a circle of radius 2? Also, how far is Hull from York?: several
    Kim is moving. Hire V1 for Monday and V2 for Friday: one

decide:
  instructions: >-
    Work out from the facts, in two short sentences, exactly which calls of the tool the request comes to. Name the ids
    and values.
  most_tokens: 140
  examples:
    ? |-
      Tools:
      hire_van(van: string, day: string): Hire a van for a day.

      Facts:
      vans(): [{"van":"V1","tonnes":1},{"van":"V2","tonnes":3},{"van":"V3","tonnes":7}]

      Request: We need the lightest van that can take 2 tonnes, on Monday
    : V2 (3) and V3 (7) can take 2 tonnes, and V2 is the lighter. So hire V2 for Monday.
    ? |-
      Tools:
      close_ticket(id: string): Close a ticket.

      Facts:
      tickets(): [{"id":"T4","owner":"周"},{"id":"T5","owner":"吴"},{"id":"T6","owner":"周"}]

      Request: 小周的工单都关掉
    : 小周的工单是 T4 和 T6。关闭 T4 和 T6。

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

      Plan: 小吴的工单是 T4 和 T6。关闭 T4 和 T6。
    : '[{"tool":"close_ticket","arguments":{"ticket_id":"T4"}},{"tool":"close_ticket","arguments":{"ticket_id":"T6"}}]'
    ? |-
      Tools:
      tide(port: string, unit?: "metres"|"feet"): The next high tide.

      Request: 厦门和舟山哪儿潮高？
    : '[{"tool":"tide","arguments":{"port":"厦门"}},{"tool":"tide","arguments":{"port":"舟山"}}]'
    "Tools:\ntide(port: string): The next high tide.\n\nRequest: Who painted the Night Watch?": "[]"
