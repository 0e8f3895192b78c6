"""How far to trust the labels, judged by hiding seeds and fitting again."""
