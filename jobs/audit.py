"""`fewlabel audit` for spark-submit: spark-submit jobs/audit.py --config conf/audit.toml"""

from fewlabel_jobs.cli import script

if __name__ == "__main__":
    script("audit")
