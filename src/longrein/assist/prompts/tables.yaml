# Querying, reading and changing tables.

how:
  instructions: Say how each question about a table is answered.
  most_tokens: 16
  choices:
    find: Read it off certain rows
    order: Take the first, last, next or previous row
    reckon: Count, add up or rank many rows
  examples:
    How many orders were late?: reckon
    Which stop comes after Mill Lane?: order
    二号仓库的库存有多少？: find
    哪个司机跑得最多？: reckon
    Who is older, Kim or Sam?: find
    What did the Leeds shop take in all?: reckon
    最后一笔是谁经手的？: order
    What was the highest price before May?: reckon
    一月和二月的运费分别是多少？: find
    Who had the van previous to Kim?: order
    Name all the drivers: reckon
    How many more seats has Oak than Elm?: find
    Where did the first trip of May go?: order
    三月一共发了几单？: reckon
    这台机器的保修期是多久？: find

query:
  instructions: Answer the question with one SQL query on the tables that it comes with, and nothing else.
  most_tokens: 300
  heeds_user: true
  examples:
    ? |-
      Tables (DuckDB SQL):
      shops(id INTEGER, name TEXT, town TEXT ['Leeds', 'York'])
      sales(shop_id INTEGER REFERENCES shops.id, day DATE [2025-01-02 to 2025-12-30], item TEXT ['tea', 'jam'], packs INTEGER, amount DECIMAL)

      Question: Which shop sold the most, and how much?
    : >-
      SELECT s.name, sum(x.amount) AS total FROM sales x JOIN shops s ON x.shop_id = s.id GROUP BY s.name ORDER BY total
      DESC LIMIT 1
    "The same tables.\n\nQuestion: 三月卖了几单茶？": SELECT count(*) FROM sales WHERE month(day) = 3 AND item = 'tea'
    ? "The same tables.\n\nQuestion: How many packs of jam went out in 2025?"
    : SELECT sum(packs) FROM sales WHERE year(day) = 2025 AND item = 'jam'
    ? "The same tables.\n\nQuestion: 果酱占销售额的百分之几？保留两位小数。"
    : SELECT round(100.0 * sum(CASE WHEN item = 'jam' THEN amount ELSE 0 END) / sum(amount), 2) FROM sales
    ? "The same tables.\n\nQuestion: Which was sold more often in May, tea or jam?"
    : >-
      SELECT item, count(*) AS times FROM sales WHERE item IN ('tea', 'jam') AND month(day) = 5 GROUP BY item ORDER BY
      times DESC LIMIT 1
    ? "The same tables.\n\nQuestion: Name the shops with no sales."
    : SELECT name FROM shops WHERE id NOT IN (SELECT shop_id FROM sales)
    ? "The same tables.\n\nQuestion: Which items were sold both before June and after it?"
    : SELECT item FROM sales WHERE month(day) < 6 INTERSECT SELECT item FROM sales WHERE month(day) > 6
    ? |-
      Tables (DuckDB SQL):
      "车辆"("车号" TEXT, "司机" TEXT)
      "出车"("车号" TEXT, "日期" DATE, "里程" INTEGER)

      Question: 五月谁跑得最远？
    : SELECT a."司机", sum(b."里程") AS total FROM "出车" b JOIN "车辆" a ON b."车号" = a."车号" WHERE month(b."日期") = 5 GROUP BY a."司机" ORDER BY total DESC LIMIT 1

# Further examples for `query`. Asked for a chart, the model would say that it cannot draw, or give every row.
query to save:
  examples:
    ? |-
      Tables (DuckDB SQL):
      shops(id INTEGER, name TEXT, town TEXT ['Leeds', 'York'])
      sales(shop_id INTEGER REFERENCES shops.id, day DATE [2025-01-02 to 2025-12-30], item TEXT ['tea', 'jam'], packs INTEGER, amount DECIMAL)

      Question: Plot the monthly takings
    : SELECT strftime(day, '%Y-%m') AS month, sum(amount) AS total FROM sales GROUP BY month ORDER BY month
    "The same tables.\n\nQuestion: 把果酱的销售记录导出来": SELECT * FROM sales WHERE item = 'jam'
    ? |-
      The same tables.

      The question before: 什么卖得最好？
      Its query: SELECT item, sum(packs) AS total FROM sales GROUP BY item ORDER BY total DESC LIMIT 1
      Its answer: 茶。

      Question: 做成图
    : SELECT item, sum(packs) AS total FROM sales GROUP BY item ORDER BY total DESC

make:
  instructions: >-
    Say what is to be made of the rows. Give it a short title in the request's language, and copy the name of the new
    file if the request has one.
  most_tokens: 80
  examples:
    Show the rents as a line graph: '{"make":"line chart","title":"Rents","file":""}'
    把欠费名单导到 催缴.xlsx: '{"make":"xlsx file","title":"欠费名单","file":"催缴.xlsx"}'
    "Earlier: 各车型跑了多少？\n做成图": '{"make":"bar chart","title":"各车型里程","file":""}'
    ? "Earlier: Which parcels in post.csv were late?\nI need those as a CSV"
    : '{"make":"csv file","title":"Late parcels","file":""}'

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
    ? |-
      The first row: Stop: Quay | Town: Hull, England
      The row before Mill Lane: Stop: Old Bridge | Town: Hessle, England
      The row of Mill Lane: Stop: Mill Lane | Town: Ferriby, England
      The row after Mill Lane: Stop: Park Gate | Town: Brough, England
      The last row: Stop: Depot | Town: Goole, England

      Question: which town comes next from mill lane?
    : After Mill Lane comes Park Gate, in Brough, England.
    ? "A1: 名称 | 青溪书屋 | 是否收费 | 否\nA2: 简介 | 由旧粮仓改建的乡村图书馆，藏书两万册，周末有儿童故事会\n\n问题：青溪书屋是个什么地方？要钱吗？"
    : 青溪书屋是由旧粮仓改建的乡村图书馆，藏书两万册，周末有儿童故事会。是否收费：否。
    "Room: Oak | Chairs: 10\n\nQuestion: Who has the key to Oak?": NOT FOUND

cells:
  instructions: >-
    List only the cells that the request sets, as JSON. For a row that is to be added, write "new" as the row.
  most_tokens: 400
  examples:
    ? "Row 2: 姓名=老王, 分机=5520, 楼层=3\nRow 3: 姓名=老李, 分机=7714, 楼层=5\n\nRequest: 老李搬到 6 楼了"
    : '[{"row":"3","column":"楼层","value":"6"}]'
    ? "Row 4: van=V1, seats=2\nRow 5: van=V2, seats=8\n\nRequest: We have bought V3, which seats five"
    : '[{"row":"new","column":"van","value":"V3"},{"row":"new","column":"seats","value":"5"}]'
    ? "Row 7: room=Oak, chairs=10\nRow 8: room=Elm, chairs=4\n\nRequest: Oak gets 3 more chairs"
    : '[{"row":"7","column":"chairs","value":"13"}]'
