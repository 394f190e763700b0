import os
import signal
from pathlib import Path

import dask.dataframe as dd
import distributed
import pandas as pd
import pytest

import formulacl
from formulacl.cli import sweep as command
from formulacl.frames.sweep.summary import Statistics

LINE = "--input a=A1 --output y=B1 luck=B4 label=B3 --draw a=normal:0:1 -n 30000 --seed 5"


@pytest.fixture(scope="module")
def client():
    # Without a dashboard's address, the scheduler's own web server would listen on every interface.
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_model_scores_a_dask_frame_on_the_workers_devices(client, sweep):
    model = formulacl.load("book.xlsx", device="opencl").compile(inputs={"a": "A1"}, outputs={"y": "B1"})
    lazy = model(dd.from_pandas(pd.DataFrame({"a": range(100)}), 4))
    assert lazy.compute(scheduler=client)["y"].tolist() == list(range(1, 1000, 10))


def test_a_sweep_outlives_a_worker(client, sweep, monkeypatch):
    monkeypatch.setattr(command, "_BATCH_ROWS", 1_000)
    local = sweep(f"{LINE} -o local.csv")
    processes, add, killed = client.run(os.getpid), Statistics.add, []

    def add_and_kill(summary, *columns):
        add(summary, *columns)
        if summary.scenarios == 5_000:
            (holder, *_), *_ = (held for key, held in client.who_has().items() if key.startswith("loads"))
            killed.append(processes[holder])
            os.kill(processes[holder], getattr(signal, "SIGKILL", signal.SIGTERM))

    monkeypatch.setattr(Statistics, "add", add_and_kill)
    remote = sweep(f"{LINE} -o remote.csv --scheduler {client.scheduler.address}")
    assert killed
    assert remote["outputs"] == local["outputs"]
    assert Path("remote.csv").read_bytes() == Path("local.csv").read_bytes()
