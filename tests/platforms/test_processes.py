"""The product as users start it: installed elsewhere, under spark-submit, and with executors of their own."""

import json
import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fewlabel
from samples import as_columns, blobs

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
SHOP = ROOT / "tests" / "stored" / "shop.csv"
QUICK_JVM = "-XX:TieredStopAtLevel=1"


def run(*command, cwd, status=0, **variables):
    # A session that these tests started leaves its own settings in the environment.
    inherited = {name: value for name, value in os.environ.items() if "SPARK" not in name}
    env = (
        inherited
        | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "JAVA_TOOL_OPTIONS": QUICK_JVM}
        | variables
    )
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True, timeout=400
    )
    assert done.returncode == status, done.stdout[-2000:] + done.stderr[-4000:]
    return done


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def bare_environment(folder):
    """A Python that has every dependency, but not fewlabel: a plain path runs no editable install's hook."""
    run(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder.parent)
    (next(folder.glob("lib/*/site-packages")) / "shared.pth").write_text(site.getsitepackages()[0])
    return folder / "bin" / "python"


def test_spark_submit_runs_a_config_on_separate_executors_with_delta_and_graphframes(tmp_path):
    X, y, _ = blobs(300, spread=4)
    table = pa.table(as_columns(X, y)).rename_columns(["id", "pixels", "digit"])
    (tmp_path / "fewlabel-demo").mkdir()
    pq.write_table(table, tmp_path / "fewlabel-demo" / "digits.parquet")
    cluster = [
        "--master",
        "local-cluster[2,1,1024]",
        "--conf",
        "spark.scheduler.minRegisteredResourcesRatio=1",
    ]
    job = [ROOT / "jobs" / "label.py", "--config", ROOT / "conf" / "label.toml"]
    done = run(
        "spark-submit",
        *cluster,
        *job,
        "--graph-engine",
        "graphframes",
        "--block-size",
        100,
        "--json",
        cwd=tmp_path,
    )
    summary = json.loads(done.stdout.splitlines()[-1])
    assert (summary["engine"], summary["graph_engine"]) == ("spark", "graphframes")
    labelled = pq.read_table(tmp_path / "fewlabel-demo" / "labelled").sort_by("id")
    reference = fewlabel.LabelPropagation().fit(X, y)
    np.testing.assert_array_equal(labelled["prediction"], reference.transduction_)
    np.testing.assert_array_equal(
        fewlabel.load(tmp_path / "fewlabel-demo" / "model").predict(X), reference.predict(X)
    )


def test_executors_without_the_package_get_one_message(tmp_path):
    python = bare_environment(tmp_path / "bare")
    command = "fewlabel", "label", SHOP, "--label", "kind", "--out", "out.csv", "--engine", "spark"
    done = run(*command, cwd=tmp_path, status=2, PYSPARK_PYTHON=str(python))
    assert "No module named 'fewlabel_spark'" in done.stderr.splitlines()[-1]
    assert "PYSPARK_PYTHON" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_a_jar_that_cannot_be_fetched_gets_one_message(tmp_path):
    (tmp_path / "ivy.xml").write_text(
        '<ivysettings><settings defaultResolver="empty"/><resolvers><filesystem name="empty">'
        f'<artifact pattern="{tmp_path}/[artifact].[ext]"/></filesystem></resolvers></ivysettings>'
    )
    settings = (
        "--conf",
        f"spark.jars.ivySettings={tmp_path}/ivy.xml",
        "--conf",
        f"spark.jars.ivy={tmp_path}/cache",
    )
    done = run("fewlabel", "doctor", *settings, cwd=tmp_path, status=2)
    assert "Cannot fetch the Delta jar, io.delta:delta-spark" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("said", [None, 'java version "1.8.0_402"', 'openjdk version "11.0.22" 2024-01-16'])
def test_only_spark_needs_java(tmp_path, said):
    if said:
        java = tmp_path / "bin" / "java"
        java.parent.mkdir()
        java.write_text(f"#!/bin/sh\necho '{said}' >&2\n")
        java.chmod(0o755)
    command = "fewlabel", "label", SHOP, "--label", "kind", "--method", "kmeans", "--out", "out.csv"
    done = run(*command, "--engine", "spark", cwd=tmp_path, status=2, JAVA_HOME=str(tmp_path))
    (message,) = (line for line in done.stderr.splitlines() if not line.startswith("fewlabel: ["))
    assert "Install Java 25" in message
    assert "Labelled 12 rows" in run(*command, cwd=tmp_path, JAVA_HOME=str(tmp_path)).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_install(tmp_path, wheel, source):
    python = bare_environment(tmp_path / "env")
    if source == "git":
        ignored = shutil.ignore_patterns(
            ".git", ".venv*", "__pycache__", ".*_cache", "tests", "fewlabel-demo"
        )
        clone = shutil.copytree(ROOT, tmp_path / "clone", ignore=ignored)
        for step in (
            "init",
            "add --all",
            "-c user.name=test -c user.email=test@example.org commit --message=all",
        ):
            run("git", *step.split(), cwd=clone)
    package = wheel if source == "wheel" else f"git+{clone.as_uri()}"
    run(python, "-m", "pip", "install", "--no-deps", "--ignore-installed", package, cwd=tmp_path)
    done = run(python.with_name("fewlabel"), "demo", "--engine", "local", cwd=tmp_path)
    scores = [
        float(line.split()[1]) for line in done.stdout.splitlines() if line.startswith("  accuracy  0.")
    ]
    assert len(scores) == 3
    assert min(scores) > 0.8


def test_a_zipped_install_runs_without_a_writable_home(tmp_path, wheel):
    python, nowhere = bare_environment(tmp_path / "bare"), os.devnull
    command = (
        python,
        "-m",
        "fewlabel_jobs",
        "label",
        SHOP,
        "--label",
        "kind",
        "--method",
        "kmeans",
        "--out",
        "out.csv",
    )
    done = run(*command, cwd=tmp_path, PYTHONPATH=str(wheel), HOME=nowhere, XDG_CACHE_HOME=nowhere)
    assert "Labelled 12 rows" in done.stdout
