"""One algorithm a file, in families. `catalogue` lists them all."""
