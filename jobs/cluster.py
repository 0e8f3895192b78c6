"""`fewlabel cluster` for spark-submit: spark-submit jobs/cluster.py --config conf/cluster.toml"""

from fewlabel_jobs.cli import script

if __name__ == "__main__":
    script("cluster")
