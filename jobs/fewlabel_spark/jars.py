"""The Delta and GraphFrames jars that match the installed packages."""

from dataclasses import dataclass
from importlib import metadata
from typing import Any

import pyspark
from py4j.protocol import Py4JJavaError
from pyspark import SparkContext
from pyspark.sql import SparkSession

from fewlabel.core.errors import FewlabelError
from fewlabel_spark.engine.checkpoints import is_classic


@dataclass(frozen=True)
class Jar:
    name: str
    package: str  # on PyPI; its version is the jar's
    witness: str  # a class that shows the jar to be there
    artifact: str  # on Maven; {spark} stands for Spark's major and minor version

    @property
    def coordinate(self) -> str:
        major, minor, *_ = pyspark.__version__.split(".")
        try:
            version = metadata.version(self.package)
        except metadata.PackageNotFoundError:
            raise FewlabelError(
                f'{self.name} is not installed. In a clone of fewlabel, run: pip install ".[spark]"'
            ) from None
        return f"{self.artifact.format(spark=f'{major}.{minor}')}:{version}"

    def is_in(self, context: SparkContext) -> bool:
        try:
            return bool(_loader(context).loadClass(self.witness))
        except Py4JJavaError:
            return False

    def require(self, spark: SparkSession) -> None:
        if is_classic(spark) and not self.is_in(spark.sparkContext):
            raise FewlabelError(
                f"This Spark session lacks the {self.name} jar. Start it with "
                f"fewlabel_spark.start_session(), or with spark.jars.packages={self.coordinate}."
            )

    def add_to(self, context: SparkContext) -> None:
        """Fetch the jar from the user's repositories. Under spark-submit it is too late for `--packages`."""
        if self.is_in(context):
            return
        jvm: Any = context._jvm
        submit = getattr(getattr(jvm.org.apache.spark.deploy, "SparkSubmit$"), "MODULE$")
        speaking, speak_to = submit.printStream(), getattr(submit, "printStream_$eq")
        speak_to(jvm.java.io.PrintStream(jvm.java.io.OutputStream.nullOutputStream()))  # Ivy says a lot
        try:
            request = jvm.java.net.URI(f"ivy://{self.coordinate}?transitive=true")
            paths = jvm.org.apache.spark.util.DependencyUtils.resolveMavenDependencies(request)
        except Py4JJavaError:
            raise FewlabelError(
                f"Cannot fetch the {self.name} jar, {self.coordinate}. Point spark.jars.repositories or "
                "spark.jars.ivySettings at a Maven mirror, or list the downloaded jars in spark.jars."
            ) from None
        finally:
            speak_to(speaking)
        for path in paths.mkString("\n").splitlines():
            _loader(context).addURL(jvm.java.io.File(path).toURI().toURL())
            context._jsc.addJar(path)


def _loader(context: SparkContext) -> Any:
    jvm: Any = context._jvm
    return jvm.Thread.currentThread().getContextClassLoader()


DELTA = Jar(
    "Delta",
    "delta-spark",
    "org.apache.spark.sql.delta.DeltaLog",
    "io.delta:delta-spark_{spark}_2.13",
)
GRAPHFRAMES = Jar(
    "GraphFrames",
    "graphframes-py",
    "org.graphframes.GraphFrame",
    "io.graphframes:graphframes-spark4_2.13",
)
