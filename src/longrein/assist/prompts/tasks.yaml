# The tasks that a small model chooses from. `Task` describes the fields, and `sort` in requests.yaml has examples.

talk:
  label: chat or reword

answer:
  label: ask
  sources: [know]
  otherwise: [sum]

at_hand:
  function: write:needs_nothing

find:
  sources: [weather, time, web, list_files]

know:
  source: general knowledge
  function: read:recall

sum:
  label: work out
  function: read:work_out
  needs: [calculate]
  otherwise: [answer]

look_up:
  function: read:look_up
  needs: [docs_search, files_read, memory_search]

related:
  function: read:note_related

count:
  function: tables:count
  needs: [sql_query]

every_file:
  function: every_file:ask_every_file
  needs: [docs_extract]

list_files:
  label: name my files
  source: the list of files
  function: errands:list_files
  needs: [files_list]
  otherwise: [answer]

weather:
  label: weather
  source: the weather service
  function: errands:use
  arguments: [weather_now, weather_forecast]
  needs: [weather_now, weather_forecast]
  otherwise: [answer]

time:
  label: time now
  source: the clock
  function: errands:use
  arguments: [time_now]
  needs: [time_now]
  otherwise: [answer]

web:
  label: search the web
  source: the web
  function: errands:use
  arguments: [web_search, web_fetch]
  needs: [web_search, web_fetch]
  otherwise: [answer]

change_file:
  label: update
  is_deed: true
  function: edit:change_file
  needs: [files_edit]
  after: [related]
  otherwise: [write_file]

write_file:
  label: create a file
  is_deed: true
  function: write:write_file
  needs: [files_write]
  after: [at_hand, find]
  otherwise: [change_file]

command:
  label: move, rename or delete a file
  is_deed: true
  function: commands:run_command
  needs: [shell_run]
  otherwise: [change_file]

python:
  label: run Python
  is_deed: true
  function: commands:run_python
  needs: [python_run]

chart:
  label: draw a chart
  is_deed: true
  function: tables:draw
  needs: [chart]
  after: [count]

# These two are no choice: among so many, a small model misses them. `sorting.py` asks about each by itself.
compare:
  function: office:compare
  needs: [docs_compare]
  otherwise: [answer]

fill:
  is_deed: true
  function: office:fill
  needs: [docs_fill]
  otherwise: [write_file]

# It stands for one task a skill, with the skill's description as the example.
skill:
  label: follow the skill {}
  is_deed: true
  function: errands:follow_skill
  needs: [skill_read]

remember:
  label: remember
  is_deed: true
  function: errands:remember
  needs: [memory_save]
