"""The options that say where graph work happens. They change no label."""

import re
from dataclasses import dataclass

import psutil

from fewlabel.core.errors import FewlabelError
from fewlabel.core.params import Parameters, param

_UNITS = ("", "K", "M", "G", "T")


@dataclass(frozen=True, kw_only=True)
class Placement(Parameters):
    graph_engine: str = param(
        "auto",
        "Where Spark does graph work. auto takes driver if the graph fits the budget, and else blocks.",
        choices=("auto", "driver", "blocks", "graphframes"),
    )
    driver_budget: str | None = param(
        None, "Memory for the driver graph engine, such as 2GB. By default, 40% of spark.driver.memory."
    )
    block_size: int | None = param(
        None, "Nodes in a block of the graph. By default, at most 131,072.", least=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        as_bytes(self.driver_budget or "0")


def as_bytes(size: str) -> float:
    if not (parts := re.fullmatch(r"\s*(\d+\.?\d*)\s*([KMGT]?)(I?B)?\s*", size.upper())):
        raise FewlabelError(f'"{size}" is not an amount of memory. Write it as 512MB or 2GB.')
    return float(parts[1]) * 1024 ** _UNITS.index(parts[2])


def as_size(count: float) -> str:
    power = min(max(int(count).bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return f"{count / 1024**power:,.1f} {_UNITS[power]}B"


def machine_memory() -> int:
    return psutil.virtual_memory().total
