"""`fewlabel predict` for spark-submit: spark-submit jobs/predict.py --config conf/predict.toml"""

from fewlabel_jobs.cli import script

if __name__ == "__main__":
    script("predict")
