"""Methods that work on the neighbour graph."""
