"""`fewlabel graph` for spark-submit: spark-submit jobs/graph.py --config conf/graph.toml"""

from fewlabel_jobs.cli import script

if __name__ == "__main__":
    script("graph")
