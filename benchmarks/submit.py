"""Running jobs through spark-submit, on this machine alone or on a standalone cluster that it starts."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from datasets import SCRATCH
from harness import timed

BIN, JOBS = Path(sys.executable).parent, Path(__file__).parents[1] / "jobs"
ENVIRONMENT = os.environ | {
    "PYSPARK_PYTHON": sys.executable,
    "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
    "SPARK_LOCAL_IP": "127.0.0.1",
}


def submit(table: Path, *flags: object, spark: Sequence[str] = ()) -> tuple[float, dict, np.ndarray]:
    """The seconds of the whole process, its summary, and its predictions by id."""
    out = SCRATCH / "out.parquet"
    job = [JOBS / "label.py", table, "--id", "id", "--label", "label", "--keep", "id", "--out", out]
    command = list(map(str, [BIN / "spark-submit", *spark, *job, "--overwrite", "--json", *flags]))
    with (SCRATCH / "spark-submit.log").open("w") as log:
        seconds, said = timed(
            lambda: subprocess.check_output(command, env=ENVIRONMENT, stderr=log, text=True)
        )
    predicted = pd.read_parquet(out, columns=["id", "prediction"]).sort_values("id").prediction.to_numpy()
    return seconds, json.loads(said.splitlines()[-1]), predicted


@contextmanager
def standalone(workers: int) -> Iterator[str]:
    """The address of a master on loopback. Each worker has one core."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, deploy = f"spark://127.0.0.1:{port}", "org.apache.spark.deploy"
    master = [f"{deploy}.master.Master", "--host", "127.0.0.1", "--port", str(port)]
    worker = [f"{deploy}.worker.Worker", "--cores", "1", "--memory", "8g", "--work-dir"]
    commands = [master, *([*worker, SCRATCH / f"worker{at}", address] for at in range(workers))]
    processes = []
    try:
        for command in commands:
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            processes.append(psutil.Popen([BIN / "spark-class", *command], env=ENVIRONMENT, **quiet))
            time.sleep(3)  # a worker that finds no master waits ten seconds to try again
        yield address
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()
