import os
from types import SimpleNamespace

import joblib
import psutil
import pytest

from binstan.batches.options import WorkerOptions
from binstan.batches.workers import MEMORY_PER_WORKER, start_workers
from binstan.engine import limits

GB = 10**9


@pytest.fixture
def host(tmp_path, monkeypatch):
    """64 cores and 500 GB, with no limits yet. Call it to write a file of the cgroups."""
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 64)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=500 * GB))
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "own")
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")

    return write


def test_without_limits_the_machine_counts(host):
    assert (limits.side_by_side(GB), limits.side_by_side(100 * GB)) == (64, 5)


def test_a_limit_on_a_group_above_ours(host):
    host("own", "0::/slurm/job_1/step_0")
    host("slurm/job_1/step_0/memory.max", "max")
    host("slurm/job_1/memory.max", 8 * GB)
    host("slurm/job_1/memory.stat", f"anon {GB}\nfile {6 * GB}\nanon_thp 5")
    assert limits.free_memory() == 7 * GB
    assert (limits.side_by_side(3 * GB), limits.side_by_side(9 * GB)) == (2, 1)


def test_a_soft_limit_counts_too(host):
    host("own", "0::/")
    host("memory.max", 8 * GB)
    host("memory.high", 2 * GB)
    assert limits.free_memory() == 2 * GB


def test_a_container_with_the_older_cgroups(host):
    host("own", "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n0::/")
    host("memory/memory.limit_in_bytes", 4 * GB)
    host("memory/memory.stat", f"rss 1\ntotal_rss {GB}\ntotal_rss_huge 5")
    assert limits.free_memory() == 3 * GB


def test_what_slurm_grants_without_enforcing_it(host, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "8")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")  # all of it
    assert limits.side_by_side(50 * GB) == 8
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "4")
    assert limits.cores() == 4
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "10000")
    assert limits.side_by_side(15 * GB) == 2


def test_a_batch_starts_the_workers_that_fit_in_memory(host):
    host("own", "0::/")
    host("memory.max", int(3.5 * MEMORY_PER_WORKER))
    with start_workers(WorkerOptions()) as workers:
        assert workers.capacity() == 3
