"""An edge table that the user brings, checked and matched to the nodes by id."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fewlabel.core.arrays import Array, join, split_by, take
from fewlabel.core.blocks import Blocks, Output
from fewlabel.core.errors import FewlabelError, counted, quoted
from fewlabel.graph.graph import Arcs
from fewlabel.rows.by_id import IdRanges
from fewlabel.rows.lookup import places_among
from fewlabel.rows.nodes import NodeBlock, Nodes


class IdArcs(NamedTuple):
    sources: pa.Array
    targets: pa.Array
    values: Array
    target_nodes: Array | None = None


@dataclass(frozen=True)
class EdgeTable:
    blocks: Blocks[pa.Table]  # src and dst in the type of the ids, and a float64 column if `holds` names one
    holds: str | None  # "weight" or "distance"


def matched_arcs(table: EdgeTable, nodes: Nodes, ranges: IdRanges) -> Blocks[Arcs]:
    """The table's edges by node number, in the blocks of their sources, without loops or weights of 0."""
    numbering, holds = nodes.numbering, table.holds

    def route(block: pa.Table) -> dict[int, IdArcs]:
        sources, targets = block["src"].combine_chunks(), block["dst"].combine_chunks()
        values = block[holds].to_numpy() if holds else np.ones(len(block))
        arcs = IdArcs(sources, targets, values)
        return split_by(ranges.block_of(targets), arcs)

    def match(block: NodeBlock, ids: pa.Array) -> Array:
        places = places_among(ids, block.ids)
        return np.where(places < 0, -1, places + numbering.starts[block.key])

    def at_target(block: NodeBlock, inbox: dict[int, IdArcs]) -> dict[int, IdArcs]:
        if not inbox:
            return {}
        arcs = join(inbox.values())
        return split_by(ranges.block_of(arcs.sources), arcs._replace(target_nodes=match(block, arcs.targets)))

    def at_source(block: NodeBlock, inbox: dict[int, IdArcs]) -> Output:
        none = IdArcs(block.ids[:0], block.ids[:0], np.empty(0), np.empty(0, np.int64))
        arcs = join([none, *inbox.values()])
        sources, targets = match(block, arcs.sources), np.asarray(arcs.target_nodes)
        unknown = _faulty(arcs, (sources < 0) | (targets < 0), lambda row: f"({row[0]}, {row[1]})")
        bad = _faulty(
            arcs, ~np.isfinite(arcs.values) | (arcs.values < 0), lambda row: f"({row[0]}, {row[1]}): {row[2]}"
        )
        kept = np.flatnonzero((sources != targets) & ((arcs.values > 0) | (holds != "weight")))
        return Output(take(Arcs(sources, targets, arcs.values), kept), report=(unknown, bad))

    routed = table.blocks.send(route)
    arcs, _, reports = nodes.blocks.step(at_source, nodes.blocks.send(at_target, routed))
    unknown, bad = zip(*reports, strict=True)
    faults = [
        _fault(unknown, "a null or unknown id", "Every src and dst must be an id of the table."),
        _fault(bad, f"a negative or missing {holds}", f"A {holds} must be a number from 0 up."),
    ]
    if any(faults):
        raise FewlabelError(" ".join(filter(None, faults)))
    return arcs


def _faulty(arcs: IdArcs, is_faulty: Array, shown: Callable[[Any], str]) -> tuple[int, list[str]]:
    few = take(arcs, np.flatnonzero(is_faulty)[:3])
    ends = (map(quoted, ids.to_pylist()) for ids in few[:2])
    return int(is_faulty.sum()), [shown(row) for row in zip(*ends, few.values, strict=True)]


def _fault(found: tuple[tuple[int, list[str]], ...], what: str, remedy: str) -> str:
    count, shown = sum(count for count, _ in found), [text for _, texts in found for text in texts]
    return (
        f"The edge table has {counted(count, 'edge')} with {what}: {', '.join(shown[:3])}. {remedy}"
        if count
        else ""
    )
