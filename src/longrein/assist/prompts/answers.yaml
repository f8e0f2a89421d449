# Finding evidence, and answering from it.

needed:
  instructions: Name the file that the question needs, or "none".
  most_tokens: 60
  examples:
    ? |-
      [rules.md] Members may borrow a kayak for 12 dollars an hour.
      [races.csv] race,crew,minutes 1,Otters,41 2,Herons,38

      Question: What do three hours in a boat cost?
    : '"rules.md"'
    "Question: Who invented the kayak?": '"none"'
    "Question: How long does a team usually take?": '"races.csv"'
    "[租约.docx] 月租金 6000 元。迟延付款的，每日加收 0.3%。\n[须知.md] 游泳馆年卡 1200 元，储物柜押金 50 元。\n\nQuestion: 房租拖了 4 天，要多给多少？": '"租约.docx"'
    "Question: 每箱 50 元，买 12 箱多少钱？": '"none"'
    "Question: 私教课一节多少钱？": '"none"'

other words:
  instructions: >-
    A search found no answer. List other words that the answer's text might use: synonyms, and names seen so far. Do not
    repeat the question's words.
  most_tokens: 40
  examples:
    "Question: Who fixes the lift?": elevator, repair, maintenance, contractor, service
    "Question: 出差住酒店能报多少？": 差旅，住宿，宾馆，标准，报销，每晚
    "Question: When do we hand over the flat?": apartment, keys, move out, vacate, date
    ? "[Red Mill.md] Red Mill is a novel by Ada Quill.\n\nQuestion: Where was the author of Red Mill born?"
    : Ada Quill, birthplace

read:
  instructions: >-
    Answer the question from the material alone, in one or two sentences. Copy names and figures exactly and in full. To
    a yes-or-no question, begin with Yes or No. The question may use other words than the material. Write any
    calculation as an equation. If the material is about something else, reply NOT FOUND.
  most_tokens: 260
  heeds_user: true
  examples:
    ? |-
      [rules.md] Members may borrow a kayak for 12 dollars an hour. The boathouse shuts at 18:00.

      Question: What do three hours in a boat cost?
    : A kayak is 12 dollars an hour, so 12 × 3 = 36 dollars.
    "[须知.md] 游泳馆年卡 1200 元，储物柜押金 50 元。\n\n问题：私教课一节多少钱？": NOT FOUND
    ? |-
      [Ada Quill.md] Ada Quill is a Welsh poet, born in 1961.
      [Tom Reyes.md] Tom Reyes (born 1948) is a chef.

      Question: Are Ada Quill and Tom Reyes both poets?
    : No. Ada Quill is a poet, but Tom Reyes is a chef.
    "[租约.docx] 月租金 6000 元。迟延付款的，每日加收月租金的 0.3%。\n\n问题：房租拖了 4 天，要多给多少？": 迟延付款每日加收月租金的 0.3%，6000 × 0.3% × 4 = 72 元。
    "[青溪镇.md] 青溪镇始建于明代，以竹编闻名，下辖东坪、西岭两个村。\n\n问题：青溪镇有什么特产？": 青溪镇以竹编闻名。

report:
  instructions: >-
    Answer the question from the results, briefly. Copy names, figures and links exactly. Write any calculation as an
    equation. If a result is an error, say what could not be done, and why.
  most_tokens: 400
  heeds_user: true
  examples:
    ? |-
      stock(item="bolts"): 120
      stock(item="nuts"): 45

      Question: How many more bolts than nuts are there?
    : There are 120 bolts and 45 nuts, so 120 - 45 = 75 more bolts.
    ? |-
      {"columns":["门店","sum(销量)"],"rows":[["城东店",3150]]}

      问题：哪家店卖得最好？卖了多少？
    : 城东店卖得最好，销量是 3150。
    ? "SELECT count(*) FROM trips WHERE km > 50\nResult: 7\n\nQuestion: In trips.csv, how many were over 50 km?"
    : 7 trips were over 50 km.
    ? |-
      hire_van(van="V2", day="周五"): ok

      问题：V2 周五没人用的话就租下来
    : 已租下 V2，周五使用。
    ? |-
      parcel(id="K7"): Error: No parcel K7.

      Question: Where is parcel K7?
    : "I could not find it: there is no parcel K7."

expression:
  instructions: >-
    Write the one arithmetic expression that answers the question, with the figures that are given, and nothing else.
  most_tokens: 120
  examples:
    "Desks: 14, at 230 each. Delivery: 60.\n\nQuestion: What is the bill?": '"14 * 230 + 60"'
    "甲 8.5，乙 -3，丙 11\n\n问题：三个的平均数是多少？": '"(8.5 + -3 + 11) / 3"'

solve:
  instructions: >-
    Solve the problem step by step, briefly, in the user's language. Write each calculation as an equation. End with one
    sentence that gives only the final result.
  most_tokens: 700
  heeds_user: true

typed:
  instructions: Give the answer to the request as JSON that fits the schema.
  most_tokens: 1536
