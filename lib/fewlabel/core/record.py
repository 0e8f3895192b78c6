"""What a run found out and how long it took: the source of its progress display and its summary."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from warnings import warn

log = logging.getLogger("fewlabel")


@dataclass
class Record:
    facts: dict[str, Any] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    is_nested: bool = False  # its stages are only steps in a stage of another run

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        log.log(logging.DEBUG if self.is_nested else logging.INFO, "%s…", name)
        start = time.perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start

    def summary(self) -> dict[str, Any]:
        return self.facts | {"seconds": self.seconds, "warnings": self.warnings}

    def warn(self, stacklevel: int) -> None:
        """Raise the warnings as Python's own, counting the stack from the caller."""
        for message in self.warnings:
            warn(message, stacklevel=stacklevel + 1)

    def progress(self, message: str) -> None:
        log.debug("%s", message)

    def iterated(self, iterations: int, converged: bool) -> None:
        """Note how an iteration ended. A run has converged only if all of its iterations have."""
        if not converged and self.facts.get("converged", True):
            self.warnings.append(f"Did not converge in {iterations} iterations. Raise max_iter.")
        self.facts["iterations"] = max(iterations, self.facts.get("iterations", 0))
        self.facts["converged"] = converged and self.facts.get("converged", True)
