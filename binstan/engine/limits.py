"""The cores and memory that this process may use, which a container or a SLURM job narrows."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For cgroups 2 and 1: the controller's name, the file of its limit, and what cannot be reclaimed
_CONTROLLERS = [
    ("", "memory.max", "anon"),
    ("", "memory.high", "anon"),
    ("memory", "memory.limit_in_bytes", "total_rss"),
]


def cores() -> int:
    from joblib import cpu_count  # slow to import; it follows affinity and a container's quota

    granted = _number("SLURM_CPUS_PER_TASK") or _number("SLURM_CPUS_ON_NODE")
    return int(min(cpu_count(), granted or cpu_count()))


def free_memory() -> int:
    """In bytes."""
    megabytes = _number("SLURM_MEM_PER_NODE") or _number("SLURM_MEM_PER_CPU") * cores()
    granted = [megabytes * 2**20 - psutil.Process().memory_info().rss] if megabytes else []
    return int(min([psutil.virtual_memory().available, *granted, *_room_in_cgroups()]))


def side_by_side(memory_each: float) -> int:
    """How many processes of this size can run at once."""
    return max(1, min(cores(), int(free_memory() / memory_each)))


def _number(variable: str) -> int:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else 0


def _room_in_cgroups() -> Iterator[int]:
    """SLURM limits a group above ours, and a container may see its own group as the root."""
    for controller, limit, used in _CONTROLLERS:
        for cgroup in re.findall(rf"^\d+:{controller}:/(.*)", _text(_MEMBERSHIP), re.M):
            for group in (Path(cgroup), *Path(cgroup).parents):
                folder = _CGROUPS / controller / group
                taken = re.findall(rf"^{used} (\d+)", _text(folder / "memory.stat"), re.M)
                with suppress(ValueError):  # no such file, or "max"
                    yield int(_text(folder / limit)) - sum(map(int, taken))


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
