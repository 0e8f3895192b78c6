"""The single-node engine: what the Spark jobs are verified against."""

from fewlabel.reference.blocks import LocalBlocks

__all__ = ["LocalBlocks"]
