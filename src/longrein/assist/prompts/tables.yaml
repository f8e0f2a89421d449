# Querying, reading and changing tables.

how:
  instructions: Say how each question about a table is answered.
  most_tokens: 16
  choices:
    find: Copy it from certain rows
    compare: Compare rows, or go by their order
    reckon: Count, add up or rank many rows
  examples:
    How many orders were late?: reckon
    Which stop comes after Mill Lane?: compare
    二号仓库的库存有多少？: find
    哪个司机跑得最多？: reckon
    Who is older, Kim or Sam?: compare
    What did the Leeds shop take in all?: reckon
    最后一笔是谁经手的？: compare
    What was the highest price before May?: reckon
    一月和二月的运费分别是多少？: find
    Who had the van previous to Kim?: compare
    Name all the drivers: reckon
    What is Kim's depot?: find
    How many more seats has Oak than Elm?: compare
    Where did the first trip of May go?: compare
    三月一共发了几单？: reckon
    这台机器的保修期是多久？: find

which table:
  instructions: Name the table that holds what the request asks for, or "none".
  most_tokens: 60
  examples:
    ? "vans: van, driver, seats\n出车: 日期, 车号, 里程\n\nRequest: how far did the big vans go in May"
    : '"出车"'
    "orders: day, shop, amount\nstaff: name, phone\n\nRequest: 房租一个月多少": '"none"'

shape:
  instructions: Say what each question asks for.
  most_tokens: 12
  choices:
    one: One figure or name
    several: A list
  examples:
    Which shops had no sales?: several
    三月一共发了几单？: one
    What did each town take?: several
    who sold the most: one
    梯子都是谁借的: several
    卖得最好的三样是什么: several
    average delivery time, skipping returns: one

ratio:
  instructions: Say what each request asks for.
  most_tokens: 12
  choices:
    amount: Average
    share: Percentage
  examples:
    Asks the average cost of a pack.: amount
    Asks what percentage of the amount was refunded.: share
    Asks the profit margin in May.: share
    Asks how many packs there are per order.: amount
    Asks the return rate.: share
    Asks what one mile cost.: amount
    Asks the share of jam in the takings.: share

query:
  instructions: >-
    Answer the question with one SQL query on the tables that it comes with, and nothing else. Heed every condition in
    it, and use only the values that the tables have. If they lack what is asked for, reply NOT FOUND.
  opening: "Okay, in short. The conditions in the question:"
  most_tokens: 300
  heeds_user: true
  examples:
    ? |-
      Tables (DuckDB SQL):
      sales(shop TEXT, day DATE [2025-01-02 to 2025-12-30], item TEXT ['tea', 'jam'], packs INTEGER, amount DECIMAL)

      Question: Which shop sold the most, and how much?
    : SELECT shop, sum(amount) AS total FROM sales GROUP BY shop ORDER BY total DESC LIMIT 1
    "The same tables.\n\nQuestion: 三月卖了几单茶？": SELECT count(*) FROM sales WHERE month(day) = 3 AND item = 'tea'
    ? "The same tables.\n\nQuestion: How many packs of jam went out in 2025?"
    : SELECT sum(packs) FROM sales WHERE year(day) = 2025 AND item = 'jam'
    "The same tables.\n\nQuestion: 哪一单的包数最少": SELECT shop, day, packs FROM sales ORDER BY packs LIMIT 1
    ? "The same tables.\n\nQuestion: 果酱占销售额的百分之几？保留两位小数。"
    : SELECT round(100.0 * sum(CASE WHEN item = 'jam' THEN amount ELSE 0 END) / sum(amount), 2) FROM sales
    ? |-
      Tables (DuckDB SQL):
      "出车"("司机" TEXT, "计划里程" INTEGER, "实际里程" INTEGER)

      Question: 多跑得最多的是哪两个司机？
    : SELECT "司机", sum("实际里程" - "计划里程") AS total FROM "出车" GROUP BY "司机" ORDER BY total DESC LIMIT 2

chart:
  instructions: >-
    Say what kind of chart is wanted. Give it a short title in the request's language, and copy the name of its file if
    the request has one.
  most_tokens: 80
  examples:
    "Request: Show the rents as a line graph": '{"kind": "line", "title": "Rents", "file": ""}'
    "Request: 各车型的里程画到 里程.png": '{"kind": "bar", "title": "各车型里程", "file": "里程.png"}'

read off:
  instructions: >-
    Answer the question from the table's cells, in one sentence. Copy each cell exactly and in full. Write any
    calculation as an equation. If no cell has the answer, reply NOT FOUND.
  most_tokens: 260
  heeds_user: true
  examples:
    ? |-
      Driver: Kim Larsen | Depot: Hull (East) | Age: 41
      Driver: Sam Oduya | Depot: York | Age: 37

      Question: who is younger, kim or sam?
    : Sam Oduya, at 37, is younger than Kim Larsen, at 41.
    ? "线路: 2 号线 | 上月_班次: 1,240 | 上月_准点率: 96.50% | 本月_班次: 1,315 | 本月_准点率: 97.10%\n\n问题：2 号线上个月跑了多少趟，准点率如何？"
    : 2 号线上月的班次是 1,240，准点率是 96.50%。
    ? "A1: 名称 | 青溪书屋 | 是否收费 | 否\nA2: 简介 | 由旧粮仓改建的乡村图书馆，藏书两万册，周末有儿童故事会\n\n问题：青溪书屋是个什么地方？要钱吗？"
    : 青溪书屋是由旧粮仓改建的乡村图书馆，藏书两万册，周末有儿童故事会。是否收费：否。
    "Room: Oak | Chairs: 10\n\nQuestion: Who has the key to Oak?": NOT FOUND

cells:
  instructions: >-
    List only the cells that the request sets, as JSON. For a row that is to be added, write "new" as the row.
  most_tokens: 400
  examples:
    ? "Row 2 | 姓名: 老王 | 楼层: 3\nRow 3 | 姓名: 老李 | 楼层: 5\n\nRequest: 老李搬到 6 楼了"
    : '[{"row": "3", "column": "楼层", "value": "6"}]'
    ? "Row 4 | van: V1 | seats: 2\n\nRequest: We have bought V3, which seats five"
    : '[{"row": "new", "column": "van", "value": "V3"}, {"row": "new", "column": "seats", "value": "5"}]'
