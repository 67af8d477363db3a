import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from studies import KINDS, assert_same, study

from outsample import InputError, Run
from outsample.study.loading import to_yaml

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.work


@contextmanager
def dask(folder, *arguments):
    """In a folder of its own, from which the study's files cannot be seen."""
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    environment = os.environ | {"OUTSAMPLE_CACHE": str(folder / "unused")}
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL) as own:
        try:
            yield own
        finally:
            own.kill()


def worker(folder, address, threads=1):
    return dask(folder, "worker", address, "--no-nanny", "--nthreads", str(threads))


@contextmanager
def scheduler(folder):
    with dask(folder, "scheduler", "--port", "0", "--scheduler-file", "address.json"):
        for _ in range(1200):
            if (file := folder / "address.json").exists() and file.read_text().endswith("}"):
                break
            time.sleep(0.05)
        yield json.loads(file.read_text())["address"]


def test_a_cluster_gives_what_one_process_does(tmp_path_factory, outsample, monkeypatch):
    pytest.importorskip("torch")
    folder = tmp_path_factory.mktemp("cluster")
    expected = {kind: study(kind).run(jobs=1, cache=False) for kind in KINDS}
    with (
        scheduler(folder) as address,
        worker(folder, address) as first,
        worker(folder, address, threads=2) as second,
        distributed.Client(address, set_as_default=False) as client,
    ):
        client.wait_for_workers(2, timeout=120)
        sent, scatter = [], client.scatter
        client.scatter = lambda *given, **more: sent.append(1) or scatter(*given, **more)
        for kind in KINDS:
            assert_same(study(kind).run(cluster=client, cache=False), expected[kind])
        assert len(sent) == len(KINDS)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        Path("study.yaml").write_text(to_yaml(study("forest")))
        assert outsample(f"run study.yaml --cluster {address} --out there")[0] == 0
        assert_same(Run.load("there"), expected["forest"])

        with monkeypatch.context() as patch:
            patch.setattr("outsample.work.cluster.software", lambda: {"numpy": "1.0"})
            with pytest.raises(InputError, match="a worker has numpy"):
                study("forest").run(cluster=client, cache=False)

        def killing(victim):
            return lambda stage, done, _: stage == "trials" and done == 5 and victim.kill()

        run = study("tuned").run(cluster=client, cache=False, progress=killing(first))
        assert first.poll() is not None
        assert_same(run, expected["tuned"])

        # The only worker that has the data dies, and one that never had it goes on.
        later = worker(folder, address)
        hired = []

        def replacing(stage, done, total):
            if stage == "trials" and done == 5 and not hired:
                second.kill()
                hired.append(later.__enter__())

        try:
            run = study("tuned").run(cluster=client, cache=False, progress=replacing)
        finally:
            later.__exit__(None, None, None)
        assert_same(run, expected["tuned"])
    assert not (folder / "unused").exists()


def test_a_cluster_with_no_worker_or_no_scheduler_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("outsample.work.cluster.HIRING", 1)
    with scheduler(tmp_path) as address, pytest.raises(InputError, match="no worker joined"):
        study("forest").run(cluster=address)
    monkeypatch.setattr("outsample.work.cluster.CONNECTING", 1)
    with pytest.raises(InputError, match="no Dask scheduler answers"):
        study("forest").run(cluster=address)
