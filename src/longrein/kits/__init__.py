"""One folder for each feature. Kits do not import each other: what two of them need lives below them."""

from longrein.kits import assist, basics, files, guidance, memory, shell, tables, weather, web

# The model is offered their tools in this order.
BUILT_IN = (
    basics.calculator,
    files.kit,
    weather.kit,
    basics.clock,
    web.kit,
    shell.kit,
    tables.kit,
    guidance.kit,
    basics.planning,
    memory.kit,
    assist.kit,
)
