"""Great Expectations suites, made from the declarations and run inside DuckDB."""
