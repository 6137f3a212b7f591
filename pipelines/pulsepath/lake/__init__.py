"""The lake: immutable Parquet files, and the versioned manifest that says which of them make each table."""
