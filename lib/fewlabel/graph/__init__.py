"""The neighbour graph in blocks, and the two things that methods do on it: linear solves and Borůvka."""
