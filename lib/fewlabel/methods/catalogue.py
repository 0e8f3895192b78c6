"""Every method by name. An entry here gives it both estimators, `--method` and its place in the tests."""

from collections.abc import Mapping
from typing import Any

from fewlabel.core.errors import FewlabelError, hint
from fewlabel.methods.auto.auto import Auto
from fewlabel.methods.graph.mst import SpanningTree
from fewlabel.methods.graph.poisson import Poisson
from fewlabel.methods.graph.propagation import Propagation
from fewlabel.methods.graph.spreading import Spreading
from fewlabel.methods.method import Method
from fewlabel.methods.prototype.kmeans import KMeans

METHODS: dict[str, type[Method]] = {
    method.name: method for method in (Auto, KMeans, Propagation, SpanningTree, Spreading, Poisson)
}
DEFAULT_LABELLER = "auto"
DEFAULT_CLUSTERER = "kmeans"


def method_class(name: str) -> type[Method]:
    if name not in METHODS:
        raise FewlabelError(f'There is no method "{name}". {hint(name, METHODS)}')
    return METHODS[name]


def method_named(name: str, settings: Mapping[str, Any]) -> Method:
    method = method_class(name)
    method.check_names(settings)
    return method(**settings)
