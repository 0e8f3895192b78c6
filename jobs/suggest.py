"""`fewlabel suggest` for spark-submit: spark-submit jobs/suggest.py --config conf/suggest.toml"""

from fewlabel_jobs.cli import script

if __name__ == "__main__":
    script("suggest")
