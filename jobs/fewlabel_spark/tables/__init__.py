"""Reading and committing Delta tables, Parquet folders, catalogue tables and models."""
