"""Label every row from a few labelled ones, in memory. `fewlabel_spark` has the same names for Spark."""

from fewlabel.core.exports import exported_on_use

__version__ = "0.1.0"
__getattr__, __dir__ = exported_on_use(__name__, "fewlabel.estimators")
