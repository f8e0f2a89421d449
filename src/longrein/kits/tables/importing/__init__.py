"""From a file to typed tables. Every format goes the same way:

`sources` gives grids of cells with their merges, `blocks` finds the tables on each, `header` and `body` tell a table's
title, header, rows, totals and notes apart, and `staging` and `loading` give its columns their types.
"""
