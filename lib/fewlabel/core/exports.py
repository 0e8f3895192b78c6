"""A package's public names, imported on first use.

The command line and Spark's workers import the packages too, and need neither scikit-learn nor pyspark.ml.
"""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any


def exported_on_use(package: str, module: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The package's `__getattr__` and `__dir__`, for the classes and functions in the module's `PUBLIC`."""

    def public() -> dict[str, Any]:
        return {value.__name__: value for value in import_module(module).PUBLIC}

    def lookup(name: str) -> Any:
        if name == "__all__":
            return list(public())
        if name.startswith("_") or find_spec(f"{package}.{name}") or name not in public():
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return public()[name]

    return lookup, lambda: list(public())
