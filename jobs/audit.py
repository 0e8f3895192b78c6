"""`fewaudit audit` for spark-submit: spark-submit jobs/audit.py --config conf/audit.toml"""

from fewaudit_jobs.cli import script

if __name__ == "__main__":
    script("audit")
