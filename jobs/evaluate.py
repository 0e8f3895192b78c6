"""`fewlabel evaluate` for spark-submit: spark-submit jobs/evaluate.py --config conf/evaluate.toml"""

from fewlabel_jobs.cli import script

if __name__ == "__main__":
    script("evaluate")
