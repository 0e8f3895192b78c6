"""A table as packed blocks of vectors and seeds: what every method starts from."""
