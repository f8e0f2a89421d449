# Sentences that code adds to a question, or to the instructions. It fills in each {}.
abilities: "If asked what you can do, name these, which you find out or do on request: {}."
only json: "Reply with nothing but JSON that fits this schema: {}"
in chinese: 请用中文回答，除非另有要求。英文名称照抄，不要翻译。
as a table: Write it as a Markdown table.

before a change: Next comes {}. First look up what it needs, where the request and the facts do not have it.
look further: Look up only what the request asks for and the facts do not have yet.

named rows: "The rows that the question names:"
some rows: These are the table's first and last rows, and those that the question names with their neighbours.
whole table: "{} is the whole table {}."
only the rows: Only select the rows and columns that are wanted. Another program saves or draws them.
wrong query: "This query is wrong: {}\n{}\nWrite a different one."
no table: It reads no table.
no row: No row meets its conditions, since the table has no {}. Keep the other conditions.
ignores: The question names {}, which is in the column {} of {}, and the query ignores that.
several rows: It gave several rows, but the question asks for one figure or name.

wrong edits: "These edits are wrong: {}\n{}\nWrite them again."
not in the line: 'Line {} does not have "{}". The lines that have it: {}.'
twice in the line: '"{}" stands twice in line {}. Give more of the words around it.'
a better line: Line {} fits the request better than line {}.
not spoken of: The request does not speak of line {}. Change the line that it speaks of, or add a new one.
invented: Nobody gave the figure {}.
other columns: "The line must have just these columns: {}"
elsewhere too: '"{}" is in line {} too. Add an edit for each line that the request covers.'
unasked: The request does not ask for "{}".
the request itself: That is the request itself. Add only the new entry, written like the other lines.
another record: The first cell of line {} must stay. Change only what is asked, or add a new line for a new entry.
lost: That would lose what line {} says. Add a new line after it.
sifted: "{}, those that fit the request:"
to pick: "Pick the {} for {} from:"
goes on: Start from the last query. Keep what it selects and each of its conditions, unless the question changes them.
closest: "The lines that have most of the user's words:"
anew: Work out the same result as last time, with what has changed.
