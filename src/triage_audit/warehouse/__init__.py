"""Reading the source, a database or files, with one set of queries. It is never written to."""
