"""Putting blocks in the place of their stand-ins, for tasks that may run on any machine."""

from functools import reduce

import pyarrow as pa
from pyspark.sql import functions as F

from fewlabel.core.errors import FewlabelError
from fewlabel_spark.engine.checkpoints import Checkpoint
from fewlabel_spark.engine.layout import Layout, numbers
from fewlabel_spark.engine.pickles import CopyMissing, dumps, loads

MOST_IDLE_ATTEMPTS = 3


def recalled(stand_ins: Checkpoint, layout: Layout, count: int) -> Checkpoint:
    """Only a block's own machine can read it. Tasks that run elsewhere are tried again, fewer each time."""

    @F.arrow_udf("binary")  # type: ignore[call-overload]
    def read(cells: pa.Array) -> bytes | None:
        try:
            return dumps(loads(cells[0].as_buffer()))
        except CopyMissing:
            return None

    attempts, missing, idle = list[Checkpoint](), list(range(count)), 0
    with layout.stepping():
        while missing:
            rows = stand_ins.frame.where(F.array_contains(numbers(missing), F.col("key")))
            whole = rows.select("slot", "key", read("block").over(layout.each_key).alias("block"))
            attempts.append(Checkpoint(whole, eager=False))
            left = [row.key for row in attempts[-1].frame.where("block is null").select("key").collect()]
            idle, missing = idle + (len(left) == len(missing)), left
            if idle == MOST_IDLE_ATTEMPTS:
                raise FewlabelError(
                    "An executor's scratch files are gone. Check that nothing cleans spark.local.dir, "
                    "and run again."
                )
        if len(attempts) == 1:
            return attempts[0]
        every = reduce(lambda left, right: left.union(right), (own.frame for own in attempts))
        return Checkpoint(layout.placed(every.where("block is not null").drop("slot")))
