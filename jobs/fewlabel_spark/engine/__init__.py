"""Blocks and graphs on Spark: the only code that caches or checkpoints."""
