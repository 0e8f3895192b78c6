"""Label every row of a DataFrame from a few labelled ones. `fewlabel` has the same names in memory."""

from fewlabel.core.exports import exported_on_use

__getattr__, __dir__ = exported_on_use(__name__, "fewlabel_spark.ml.public")
