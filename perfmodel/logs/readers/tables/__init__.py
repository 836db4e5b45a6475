"""A plain table of shapes and times: a CSV, JSON or Parquet file, or a DataFrame.

Each becomes a header and rows of text. `columns` and `times` find what the header means, `work`
costs a row, `summaries` tells the rows that are no calls, and `rows` puts these together.
"""
