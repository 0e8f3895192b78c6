"""A rough cost of a run, from the formulas of docs/sizing.md."""

from fewlabel.kernels.columns import MOST_COLUMNS, padded_width
from fewlabel.methods.method import Method
from fewlabel.pipeline.placement import as_size
from fewlabel.pipeline.survey import Survey

ENTRIES_PER_NEIGHBOR = 1.5  # a pair that list each other make two entries, and so does one that does not
ENTRY_BYTES = 32  # the graph, and the solver's levels and products
COLUMN_BYTES = 40  # for each node and each class in a batch: ten float32 vectors
# Seconds of one core for each number of each row, and for each graph entry and batch of classes.
SEARCH_SECONDS, PASS_SECONDS, SOLVE_SECONDS = 1.6e-7, 2e-8, 1e-6


def graph_bytes(nodes: int, entries: int, n_classes: int) -> int:
    return ENTRY_BYTES * entries + COLUMN_BYTES * padded_width(min(max(n_classes, 1), MOST_COLUMNS)) * nodes


def estimated_cost(survey: Survey, method: Method) -> str:
    rows, n_classes = sum(survey.sizes), len(survey.classes.values) if survey.classes else 0
    width = survey.preparation.width if survey.preparation else 0
    memory, seconds = 4 * rows * width, PASS_SECONDS * rows * width
    if method.takes_edges:
        entries = int(ENTRIES_PER_NEIGHBOR * getattr(method, "n_neighbors", 10) * rows)
        memory = 3 * memory + graph_bytes(rows, entries, n_classes)
        seconds = SEARCH_SECONDS * rows * width + SOLVE_SECONDS * entries * (1 + n_classes // MOST_COLUMNS)
    return (
        f"{width:,} numbers for each row; roughly {as_size(memory)} and {max(seconds, 1):,.0f} core-seconds"
    )
