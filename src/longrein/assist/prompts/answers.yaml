# Finding evidence, and answering from it.

other words:
  instructions: Give other words that a document may use for what is asked about, in English and in Chinese, as JSON.
  most_tokens: 50
  examples:
    "Question: Who fixes the elevator?": '["lift", "repair", "电梯", "维修"]'
    "Question: 住酒店能报多少": '["hotel", "accommodation", "差旅", "住宿", "报销"]'
    "Question: no, the bread shop": '["bakery", "baker", "面包", "烘焙"]'

read:
  instructions: >-
    Answer the question from the material alone, in one or two sentences. Copy names and figures exactly and in full. To
    a yes-or-no question, begin with Yes or No. The question may use other words than the material. Where texts differ,
    the approved or later one holds. Write any calculation as an equation. If the material does not give what is asked,
    reply NOT FOUND.
  opening: "Okay, first what the material says on this, in short:"
  closing: &in_words Now I answer in {language}, in one sentence, with any calculation. I copy names and titles in their own letters.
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
  closing: *in_words
  most_tokens: 400
  heeds_user: true
  examples:
    ? |-
      stock(item="bolts"): 120
      stock(item="nuts"): 45

      Question: How many more bolts than nuts are there?
    : There are 120 bolts and 45 nuts, so 120 - 45 = 75 more bolts.
    "hires(): [{\"van\":\"V2\",\"day\":\"周五\"}]\n\n问题：V2 周五没人用的话就租下来": V2 周五已被租用。
    ? |-
      parcel(id="K7"): Error: No parcel K7.

      Question: Where is parcel K7?
    : "I could not find it: there is no parcel K7."

expression:
  instructions: Write the one expression that gives the answer's result from the figures that were given.
  most_tokens: 120
  examples:
    "Desks: 14, at 230 each. Delivery: 60.\n\nQuestion: What is the bill?\n\nAnswer: 3280.": '"14 * 230 + 60"'
    "Question: 9:40 发车，路上一个半小时，几点到？\n\nAnswer: 11:10 到。": '"09:40 + 90 minutes"'
    ? "Filed on 3 May 2024. A reply is due in 10 working days.\n\nQuestion: By when?\n\nAnswer: By 17 May."
    : '"2024-05-03 + 10 working days"'
    "Question: 2024年5月6日到5月20日有几个工作日？\n\nAnswer: 11 个。": '"workdays(2024-05-06, 2024-05-20)"'

solve:
  instructions: >-
    Answer the question in one or two sentences, in the user's language. Write the calculation as an equation. If a
    figure that it needs is not given, reply NOT FOUND.
  closing: *in_words
  most_tokens: 300
  heeds_user: true
  examples:
    "Question: Ann has 12 pens and buys 3 packs of 8. How many has she now?": She has 12 + 3 × 8 = 36 pens.
    ? |-
      Earlier:
      User: 8 guests at 35 each, and 50 for the cake. total?
      Assistant: 8 × 35 + 50 = 330.

      Question: two have cancelled and we are skipping the cake. and now?
    : There are 8 - 2 = 6 guests and no cake, so the total is 6 × 35 = 210.
    "问题：每箱 46 件，三箱卖掉 19 件还剩多少？": 还剩 46 × 3 - 19 = 119 件。

put in words:
  instructions: Answer in one short sentence, in the user's language.
  most_tokens: 120
  heeds_user: true

typed:
  instructions: Give the answer to the request as JSON that fits the schema.
  most_tokens: 1536
