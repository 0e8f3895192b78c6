"""Questions for a person: which rows to label next, which labels look wrong, and why a row got its own."""
