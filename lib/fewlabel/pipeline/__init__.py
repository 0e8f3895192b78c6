"""From tables to labelled tables and stored models, in the same steps on every engine."""
