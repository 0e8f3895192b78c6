"""`fewlabel label` for spark-submit: spark-submit jobs/label.py --config conf/label.toml"""

from fewlabel_jobs.cli import script

if __name__ == "__main__":
    script("label")
