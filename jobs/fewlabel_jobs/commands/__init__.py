"""One command a file. `fewlabel_jobs.cli` lists them."""
