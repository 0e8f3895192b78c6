"""A node that no seed reaches takes the label of the nearest node that has one."""

import numpy as np

from fewlabel.core.arrays import Array, run_starts, take
from fewlabel.core.blocks import Blocks
from fewlabel.core.labelling import Labelling, Source
from fewlabel.kernels.hits import hit_nodes
from fewlabel.neighbors.index import Index, IndexBlock
from fewlabel.neighbors.search import Ask, search
from fewlabel.rows.nodes import fetch

# Far-off nodes must scan much of the data. Beyond this many, one in each cell asks for all in that cell.
MOST_ASKERS = 10_000
UNLABELLED_GROUP = -2
# No path backs such a label, so its odds are taken this far toward even.
DOUBT = 0.5


def with_fallback(index: Index, labelling: Blocks[Labelling], n_classes: int) -> Blocks[Labelling]:
    numbering = index.numbering
    missing = labelling.sum(lambda own: int((own.prediction < 0).sum()))
    if missing in (0, numbering.count):
        return labelling

    def ask(block: IndexBlock, own: Labelling) -> Ask:
        nodes = np.flatnonzero(own.prediction < 0)
        askers = nodes if missing <= MOST_ASKERS else nodes[run_starts(block.shelf.cell_of_node[nodes])]
        return Ask(
            askers, groups=np.where(own.prediction < 0, UNLABELLED_GROUP, numbering.of_block(block.key))
        )

    def fill(own: Labelling, asked: Ask, nearest: Labelling) -> Labelling:
        nodes = np.flatnonzero(own.prediction < 0)
        askers: Array = np.asarray(asked.nodes)
        found = take(nearest, np.searchsorted(askers, nodes, "right") - 1)
        chances = np.where(found.classes < 0, 0, (1 - DOUBT) * found.chances + DOUBT / n_classes)
        return own.replaced(nodes, found._replace(chances=chances).marked(Source.FALLBACK))

    asks = index.blocks.map(ask, labelling)
    nearest = search(index, 1, asks=asks).map(lambda hits: hit_nodes(hits[:, 0]))
    return labelling.map(fill, asks, fetch(numbering, labelling, nearest))
