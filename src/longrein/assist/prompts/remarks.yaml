# Sentences that code adds to a question, or to the instructions. It fills in each {}.
abilities: "If asked what you can do, name these, which you do on request: {}."
only json: "Reply with nothing but JSON that fits this schema: {}"
next step: "(Done: {}. What comes next?)"
plain question: 各门店的销量是多少？ # an example to which each confirmation's answer is no
# Unless this comes last, the model answers the message. Unless it is in the message's language, it translates.
rewrite it: Rewrite it to name what it is about. Do not answer it or carry it out.
rewrite it in chinese: 用中文改写这句话，补上它说的是什么。不要回答，也不要照做。
before a change: Next comes {}. First look up what it needs, where the request and the facts do not have it.
look further: Look up only what the request asks for and the facts do not have yet.
as a table: Write it as a Markdown table.
one query: Answer the question with one query, and nothing else.
counts rows: It counts rows, but each row has its own number of {}. Add those up.
wrong query: "This query is wrong: {}\n{}\nWrite a different one."
simplest query: Write the simplest query, with as few tables as will do.
