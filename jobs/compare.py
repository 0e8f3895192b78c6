"""`fewlabel compare` for spark-submit: spark-submit jobs/compare.py TABLE --label COLUMN"""

from fewlabel_jobs.cli import script

if __name__ == "__main__":
    script("compare")
