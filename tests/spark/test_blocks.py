import gc
import os
from pathlib import Path

import numpy as np
import pytest
from pyspark import SparkFiles

import fewlabel_spark
from fewlabel.core.blocks import Output
from fewlabel.core.errors import FewlabelError
from fewlabel_spark.engine import strays
from fewlabel_spark.engine.blocks import scattered
from fewlabel_spark.engine.layout import Layout, numbers
from samples import blobs, frame


def cached(spark):
    gc.collect()
    return set(spark.sparkContext._jsc.getPersistentRDDs())


def plan_of(blocks, *beside, by_copy=False):
    with blocks.layout.stepping():
        return (
            blocks.joined(print, *beside, by_copy=by_copy)[0]._jdf.queryExecution().executedPlan().toString()
        )


def test_mail_arrives_by_sender_in_order(spark):
    keys = scattered(Layout.of(spark), range(5))
    mail = keys.send(lambda key: {0: key * 10, 3: -key} if key else {})
    assert keys.collect(lambda _, inbox: list(inbox.items()), mail) == [
        [(1, 10), (2, 20), (3, 30), (4, 40)],
        [],
        [],
        [(1, -1), (2, -2), (3, -3), (4, -4)],
        [],
    ]


def test_large_blocks_go_out_and_come_back_in_order(spark):
    arrays = [np.full(1_500_000, key) for key in range(5)]
    for sent, back in zip(arrays, scattered(Layout.of(spark), arrays).map(np.negative), strict=True):
        np.testing.assert_array_equal(back, -sent)


def test_only_mail_is_shuffled(spark):
    blocks, mail, _ = scattered(Layout.of(spark), range(4)).step(lambda key: Output(key, {0: key}))
    later = blocks.map(abs)
    assert plan_of(later, blocks).count("Exchange") == 0
    assert plan_of(later, blocks, mail).count("Exchange") == 1


def test_blocks_of_different_layouts_meet(spark):
    narrow, wide = (scattered(Layout(spark, partitions), range(7)).map(abs) for partitions in (2, 5))
    assert narrow.collect(lambda a, b: a * b, wide) == [key * key for key in range(7)]


def test_a_users_mistake_arrives_as_itself(spark):
    def refuse(key):
        raise FewlabelError("Mend it.")

    keys = scattered(Layout.of(spark), range(3))
    for action in (keys.map, keys.collect, keys.sum):
        with pytest.raises(FewlabelError, match=r"^Mend it\.$"):
            action(refuse)


def test_a_long_loop_leaves_no_lineage_cache_or_setting_behind(spark):
    before, settings = cached(spark), spark.conf.getAll
    blocks = scattered(Layout.of(spark), [np.zeros(100)] * 2).map(abs)
    first = plan_of(blocks).count("\n")
    for _ in range(100):
        blocks = blocks.map(lambda own: own + 1)
    assert blocks.sum(np.sum) == 20_000
    assert plan_of(blocks).count("\n") == first
    assert len(cached(spark) - before) <= 2
    del blocks
    assert cached(spark) <= before
    assert spark.conf.getAll == settings


def test_joins_in_a_loop_do_not_swell_sparks_size_estimate(spark):
    blocks = scattered(Layout.of(spark), [1, 2]).map(abs)
    for _ in range(8):
        blocks = blocks.map(max, blocks)
    stats = blocks.held.frame._jdf.queryExecution().optimizedPlan().stats()
    assert stats.sizeInBytes() < 2**63


def copies():
    return set(Path(SparkFiles.getRootDirectory()).glob("fewlabel-*/*/*"))


def as_on_a_cluster(spark):
    layout = Layout.of(spark)
    layout.shared_disk = None
    return layout


@pytest.mark.parametrize("layout_of", [Layout.of, as_on_a_cluster])
def test_large_letters_arrive(spark, layout_of):
    keys = scattered(layout_of(spark), range(3))
    mail = keys.send(lambda key: {0: np.full(200_000, key), 1: np.full(20_000, key)})
    assert keys.collect(lambda _, inbox: sum(map(np.sum, inbox.values())), mail) == [600_000, 60_000, 0]


@pytest.mark.parametrize(("size", "rows", "least"), [(1 << 30, 1000, 16), (1 << 20, 10_000_000, 39)])
def test_on_a_cluster_partitions_multiply_rather_than_grow(spark, size, rows, least):
    partitions = as_on_a_cluster(spark).holding(size, rows).partitions
    assert least <= partitions < least + spark.sparkContext.defaultParallelism


@pytest.fixture
def bound(spark):
    """Blocks as on a cluster, and their files."""
    (scratch,) = scattered(Layout.of(spark), ["SPARK_LOCAL_DIRS"]).collect(os.getenv)
    blocks = scattered(as_on_a_cluster(spark), range(3)).map(lambda key: np.full(200_000, key))
    return blocks, list(Path(scratch).glob(f"fewlabel-*/{blocks.claim.name}/*"))


def test_on_a_cluster_blocks_stay_out_of_the_jvm(bound):
    blocks, files = bound
    assert len(files) == 3
    assert max(len(row.block) for row in blocks.held.frame.collect()) < 1000
    assert "Exchange" not in plan_of(blocks, blocks.map(np.negative), by_copy=True)
    assert [block.sum() for block in blocks] == [0, 200_000, 400_000]


def test_tasks_that_stray_cost_nothing_but_time(bound, monkeypatch):
    blocks, (file, *_) = bound
    elsewhere, attempts = file.rename(file.with_name("elsewhere")), []

    def back_at_the_second_attempt(keys):
        attempts.append(keys)
        if len(attempts) == 2:
            elsewhere.rename(file)
        return numbers(keys)

    monkeypatch.setattr(strays, "numbers", back_at_the_second_attempt)
    assert blocks.map(np.sum).collect(int) == [0, 200_000, 400_000]
    assert list(map(len, attempts)) == [3, 1]


def test_a_lost_file_is_named(bound):
    blocks, (file, *_) = bound
    file.unlink()
    with pytest.raises(FewlabelError, match="scratch files are gone"):
        blocks.map(np.sum)


def test_a_fit_leaves_no_copies_and_caches_only_its_result(spark):
    rows = frame(spark, *blobs(2000, 200)[:2])
    before, files = cached(spark), copies()
    fewlabel_spark.KMeans().fit_transform(rows)
    assert copies() <= files
    assert len(cached(spark) - before) == 1
