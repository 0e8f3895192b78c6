"""`fewlabel update` for spark-submit: spark-submit jobs/update.py --config conf/update.toml"""

from fewlabel_jobs.cli import script

if __name__ == "__main__":
    script("update")
