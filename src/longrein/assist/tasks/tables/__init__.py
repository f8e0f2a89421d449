"""Tasks on tables and workbooks."""
