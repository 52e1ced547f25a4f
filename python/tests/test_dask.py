import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import dask
import dask.bag
import dask.dataframe
import distributed
import pandas
import pytest

import veriset
import veriset.dask

FRAME = pandas.DataFrame({"id": range(5000), "name": [f"n{number % 70}" for number in range(5000)]})


@pytest.fixture(autouse=True)
def local_scheduler():
    with dask.config.set(scheduler="threads"):
        yield


def split(frame, partitions):
    return dask.dataframe.from_pandas(frame, npartitions=partitions)


@pytest.mark.parametrize("partitions", [1, 8, 9, 70])
def test_partitioning_does_not_count(partitions):
    assert veriset.dask.digest(split(FRAME, partitions)) == veriset.digest(FRAME)
    bag = dask.bag.from_sequence(FRAME.name, npartitions=partitions).map(str.upper)
    assert veriset.dask.digest(bag, algorithm="lthash16") == veriset.digest(
        list(FRAME.name.str.upper()), algorithm="lthash16"
    )
    sketch = veriset.dask.sketch(split(FRAME, partitions), 10, seed=1, columns=["name"])
    assert bytes(sketch) == bytes(veriset.sketch(FRAME, 10, seed=1, columns=["name"]))


def test_empty_partitions_and_indexes():
    frame = FRAME.assign(day=date(2024, 1, 1))
    with dask.config.set({"dataframe.convert-string": False}):
        spread = split(frame, 5)
        assert veriset.dask.digest(spread[spread.id > 3000]) == veriset.digest(frame[frame.id > 3000])
        assert veriset.dask.digest(spread[spread.id < 0]).count == 0
    assert veriset.dask.digest(split(FRAME.set_index("id"), 3)) == veriset.digest(FRAME)


def test_diff_finds_what_one_machine_finds_and_grows_its_sketch():
    other = pandas.concat(
        [FRAME[3000:], FRAME[-2:], pandas.DataFrame({"id": [-1], "name": ["new"]})], ignore_index=True
    )
    a, b = split(FRAME, 3), split(other, 2)
    found, expected = veriset.dask.diff(a, b), veriset.diff(FRAME, other)
    assert {r.hash: (r.side, r.count, r.row) for r in found} == {r.hash: (r.side, r.count, r.row) for r in expected}
    assert (found.only_a, found.only_b) == (3000, 3)
    assert len(veriset.dask.diff(a, b, limit=2).rows) == 2
    assert veriset.dask.diff(a, split(FRAME[::-1], 4)).equal
    with pytest.raises(veriset.UnavailableError, match="capacity="):
        veriset.dask.diff(a, b, capacity=10)


def test_keyed_bags_are_compared_by_the_path_of_their_secret():
    Path("digest.key").write_bytes(os.urandom(32))
    a, b = dask.bag.from_sequence("abcc", npartitions=2), dask.bag.from_sequence("abd", npartitions=3)
    assert veriset.dask.digest(a, secret="digest.key") == veriset.digest(list("abcc"), secret="digest.key")
    found = veriset.dask.diff(a, b, secret="digest.key")
    assert sorted((row.side, row.count, row.row) for row in found) == [("a", 2, b"c"), ("b", 1, b"d")]
    with pytest.raises(TypeError, match="never sent"):
        veriset.dask.digest(a, secret=veriset.Secret("digest.key"))


def test_a_bag_of_paths_is_read_and_one_of_their_names_is_refused():
    paths = [Path(f"{number}.csv") for number in range(3)]
    for path in paths:
        path.write_text(f"id\n{path.stem}\n")
    a, b = (dask.bag.from_sequence(some, npartitions=2) for some in (paths, paths[1:]))
    assert veriset.dask.digest(a) == veriset.digest(paths)
    assert [row.row for row in veriset.dask.diff(a, b)] == [{"id": "0"}]
    with pytest.raises(veriset.InputError, match="names a file"):
        veriset.dask.digest(a.map(str))


def test_data_that_changes_between_passes_gives_no_answer():
    unstable = dask.bag.from_sequence([16]).map(os.urandom)
    with pytest.raises(veriset.UnavailableError, match="changed"):
        veriset.dask.diff(unstable, dask.bag.from_sequence(["a"]))


def test_collections_and_tables_are_not_mixed_up():
    with pytest.raises(TypeError, match="veriset.dask"):
        veriset.digest(split(FRAME, 2))
    for data in [FRAME, split(FRAME, 2).name]:
        with pytest.raises(TypeError, match="dataframe or bag"):
            veriset.dask.digest(data)


def test_a_cluster_survives_a_killed_worker(folder):
    def load(number):
        # The first worker to start on its fourth partition holds three finished summaries. It stops and is killed.
        (folder / f"{os.getpid()}-{number}.loaded").touch()
        if len(list(folder.glob(f"{os.getpid()}-*.loaded"))) == 4:
            try:
                (folder / "victim").symlink_to(str(os.getpid()))
                time.sleep(600)
            except FileExistsError:
                pass
        return pandas.DataFrame({"id": range(number * 5000, (number + 1) * 5000), "name": f"part {number}"})

    whole = pandas.DataFrame({"id": range(100_000), "name": [f"part {row // 5000}" for row in range(100_000)]})
    options = dict(host="127.0.0.1", scheduler_port=0, dashboard_address=None, local_directory=str(folder))
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **options
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        workers, frame = set(client.run(os.getpid).values()), dask.dataframe.from_map(load, range(20), meta=whole[:0])
        assert len(workers) == 2 and os.getpid() not in workers
        threads = ThreadPoolExecutor(1)
        running = threads.submit(veriset.dask.digest, frame, scheduler=client)
        while not (folder / "victim").is_symlink():
            assert not running.done(), running.result()
            time.sleep(0.02)
        victim = int(os.readlink(folder / "victim"))
        assert victim in workers and not running.done()
        os.kill(victim, signal.SIGKILL)

        assert running.result(300) == veriset.digest(whole)
        assert len(list(folder.glob("*.loaded"))) > 20
        found = veriset.dask.diff(frame, frame[frame.id != 77_777], scheduler=client)
        assert [(row.side, row.row) for row in found] == [("a", {"id": 77_777, "name": "part 15"})]
        with pytest.raises(veriset.InputError, match="nowhere"):
            veriset.dask.digest(frame, columns=["nowhere"], scheduler=client)
