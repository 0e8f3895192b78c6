"""Arrays in, arrays out. Each kernel uses one thread, and callers check its input."""
