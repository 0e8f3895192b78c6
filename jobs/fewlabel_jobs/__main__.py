from fewlabel_jobs.cli import script

script()
