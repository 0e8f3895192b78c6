"""The neighbour search: regions of space become blocks, and each block is cut into cells."""
