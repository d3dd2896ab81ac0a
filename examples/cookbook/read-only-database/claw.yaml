# A reporting tool of our own: its argument sql is a query, and output_path a file that it writes.
tools:
  run_report: {query: sql, write: output_path}
