"""Signals, the GIL and `fork`. The interrupted calls are endless or very long, so nothing is timed."""

import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pyarrow
import pytest

import veriset

BATCH = pyarrow.record_batch({"id": range(4096)})


def endless_table():
    return pyarrow.RecordBatchReader.from_batches(BATCH.schema, itertools.repeat(BATCH))


def endless_file():
    """A pipe that Python feeds, so reading it also needs the GIL to be free."""

    def feed():
        with suppress(BrokenPipeError), open(path, "wb", buffering=0) as pipe:
            while True:
                pipe.write(b"line\n" * 10_000)

    os.mkfifo(path := Path("endless").absolute())
    threading.Thread(target=feed, daemon=True).start()
    return path


def interrupt(call):
    """The signal comes from a Python thread, which runs only if the call lets go of the GIL."""
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        call()


def assert_idle():
    """Fails if interrupted work goes on behind our back."""
    for _ in range(50):
        before = time.process_time()
        time.sleep(0.2)
        if time.process_time() - before < 0.01:
            return
    pytest.fail("still working")


CALLS = {
    "items": lambda: veriset.digest(itertools.repeat(b"item")),
    "table": lambda: veriset.digest(endless_table()),
    "file": lambda: veriset.sketch(endless_file(), 10),
    "diff": lambda: veriset.diff(BATCH, endless_table()),
    "accumulator": lambda: veriset.Accumulator(map(str, range(100_000)), scheme="rsa-2048"),
    "group": lambda: veriset.Group.create("group", suite=192),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_ctrl_c_stops_the_work(call):
    interrupt(call)
    assert_idle()
    assert veriset.digest(["a"]).count == 1


def test_an_interrupted_publish_changes_nothing():
    trust = veriset.init("store", secret="author.key")
    interrupt(lambda: veriset.publish("store", endless_table(), key="id", secret="author.key"))
    assert veriset.publish("store", {"a": "b"}, secret="author.key").version == 1
    assert list(veriset.open("store", trust)) == [b"a"]


def test_ctrl_c_returns_from_a_blocked_read():
    os.mkfifo("silent")
    with open("silent", "r+b", buffering=0):
        interrupt(lambda: veriset.digest("silent"))


def test_ctrl_c_kills_the_command(cli):
    command = cli.start("digest", "-")
    # More than a pipe holds, so the command is reading once this returns.
    command.stdin.write("line\n" * 100_000)
    command.stdin.flush()
    command.send_signal(signal.SIGINT)
    assert command.wait(60) == -signal.SIGINT and command.stderr.read() == ""


def test_threads_share_a_dictionary_and_wait_for_each_other_to_publish():
    trust = veriset.init("store", secret="author.key")
    keys = [b"%d" % number for number in range(8)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda key: veriset.publish("store", {key: key}, merge=True, secret="author.key"), keys))
        assert list(threads.map(veriset.open("store", trust).get, keys)) == keys


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_work():
    items = [str(number) for number in range(20_000)]
    expected = veriset.digest(items)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(veriset.digest, [items]).get(60) == expected


def test_the_command_writes_completions_and_pages_under_its_own_name(cli, folder):
    assert "complete -F _veriset" in cli("completions", "bash")
    module = subprocess.run(
        [sys.executable, "-m", "veriset", "man", "pages"], capture_output=True, text=True, check=True
    )
    assert "pages/veriset-acc-new.1" in module.stdout.splitlines()
    assert "veriset acc new" in (folder / "pages/veriset-acc-new.1").read_text()
