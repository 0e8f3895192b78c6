"""Label every row from a few labelled ones, in memory. `fewlabel_spark` has the same names for Spark."""

from importlib import import_module
from typing import Any

from fewlabel.core.errors import FewlabelError

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """The estimators are imported on first use: the command line and Spark's workers do without scikit-learn."""
    if name == "__all__":
        return ["FewlabelError", *_public()]
    if name.startswith("_") or name not in _public():
        raise AttributeError(f"module 'fewlabel' has no attribute {name!r}")
    return _public()[name]


def __dir__() -> list[str]:
    return [FewlabelError.__name__, *_public()]


def _public() -> dict[str, Any]:
    return import_module("fewlabel.estimators").PUBLIC
