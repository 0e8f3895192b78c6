"""Starting a Spark session that suits the jobs. Whatever the user has configured wins."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from fewlabel.core.errors import FewlabelError
from fewlabel.pipeline.placement import machine_memory
from fewlabel_spark.jars import DELTA, GRAPHFRAMES, Jar

DEFAULTS = {
    "spark.app.name": "fewlabel",
    "spark.log.level": "ERROR",
    # Each of these takes a good part off the cost of a step.
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.buffer.size": str(1 << 20),
    "spark.python.unix.domain.socket.enabled": str(os.name == "posix").lower(),
    "spark.locality.wait.process": "10m",  # a task that leaves its blocks' executor slows all later steps
}
DELTA_DEFAULTS = {
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.databricks.delta.snapshotPartitions": "2",
}
DELTA_EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"
JAVA_VERSIONS = (17, 21, 25)  # those that Spark runs on
LOCAL_MEMORY_SHARE = 0.4


def start_session(conf: Mapping[str, str] = {}, jars: Iterable[Jar] = (DELTA, GRAPHFRAMES)) -> SparkSession:
    """The active session, untouched, or else a new one with the Delta and GraphFrames jars."""
    if active := SparkSession.getActiveSession():
        return active
    if "SPARK_REMOTE" in os.environ or "spark.remote" in conf:
        return SparkSession.builder.config(map=dict(conf)).getOrCreate()
    if not is_submitted():
        java_version()
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        SparkContext._ensure_initialized(
            conf=SparkConf(loadDefaults=False).setAll(list((_launch_defaults() | dict(conf)).items()))
        )
    SparkContext._ensure_initialized()
    jars, settings = list(jars), SparkConf().setAll(list(conf.items()))
    for name, value in (DEFAULTS | (DELTA_DEFAULTS if DELTA in jars else {})).items():
        settings.setIfMissing(name, value)
    if DELTA in jars:
        extensions = [*(settings.get("spark.sql.extensions") or "").split(","), DELTA_EXTENSION]
        settings.set("spark.sql.extensions", ",".join(filter(None, dict.fromkeys(extensions))))
    context = SparkContext.getOrCreate(settings)
    try:
        for jar in jars:
            jar.add_to(context)
    except FewlabelError:
        context.stop()
        raise
    return SparkSession.builder.getOrCreate()


def is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def java_version() -> int:
    """The major version of the Java that Spark would start, if Spark can use it."""
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=home and str(Path(home, "bin")))
    said = subprocess.run([java, "-version"], capture_output=True, text=True).stderr if java else ""
    found = re.search(r'version "(?:1\.)?(\d+)', said)
    if not found or int(found[1]) not in JAVA_VERSIONS:
        fault = (
            f"{java} is Java {found[1]}"
            if found
            else f"there is no Java {f'in JAVA_HOME ({home})' if home else 'on the PATH'}"
        )
        raise FewlabelError(
            f"Spark needs Java 17, 21 or 25, and {fault}. "
            "Install Java 25 and set JAVA_HOME, or use --engine local."
        )
    return int(found[1])


def _launch_defaults() -> dict[str, str]:
    """The settings that must be made before the JVM starts, unless a Spark installation has its own."""
    homes = (
        os.environ.get(name)
        for name in ("SPARK_CONF_DIR", "SPARK_HOME", "PYSPARK_SUBMIT_ARGS", "SPARK_DRIVER_MEMORY")
    )
    if any(homes):
        return {}
    quiet = Path(__file__).with_name("log4j2.properties")
    return {
        "spark.driver.memory": f"{max(1024, int(LOCAL_MEMORY_SHARE * machine_memory()) >> 20)}m",
        "spark.driver.defaultJavaOptions": f"-Dlog4j2.configurationFile={quiet.as_uri()}",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
