"""Every accuracy benchmark, beside the figures of docs/benchmarks.md. `make bench` runs it.

Usage: python scripts/benchmarks/bench.py DATA [--only NAME ...]
It exits with 1 if a figure is worse than the page's by more than its noise, or is not on the page.
"""

import argparse
import sys
import time
from pathlib import Path

import counties
import crowded
import pairs
import pareto
import pooling
import populations
import states
from figures import stated

BENCHMARKS = {  # each one's heading on the page, and its figures from the folder of data
    "populations": ("Real populations", populations.figures),
    "crowded": ("Crowded end bins", crowded.figures),
    "pareto": ("Heavy tails", lambda data: pareto.figures()),
    "counties": ("US county incomes", lambda data: counties.figures(data / "counties")),
    "states": ("US states", lambda data: states.figures(data / "states")),
    "pooling": ("Pooling", lambda data: pooling.figures(data / "groups")),
    "pairs": ("Two-way tables", lambda data: pairs.figures(data / "pairs")),
}


def faults_of(name: str, data: Path) -> int:
    """Run one benchmark, print its figures, and return how many fail."""
    heading, run = BENCHMARKS[name]
    start, faults, on_page = time.monotonic(), 0, stated(heading)
    figures = run(data)
    print(f"\n{heading + f' ({time.monotonic() - start:.0f} s)':66}     now    page   noise")
    for figure in figures:
        page = on_page.get((figure.row, figure.column), float("nan"))
        is_worse = figure.is_worse_than(page)
        faults += is_worse
        numbers = f"{figure.value:8.2f}{page:8.2f}{figure.noise:8.2f}"
        print(f"  {figure.row + ' | ' + figure.column:64}{numbers}", "WORSE" if is_worse else "")
    return faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS)
    given = parser.parse_args()
    if not (given.data / "populations").is_dir():
        sys.exit(f"{given.data} lacks the real data. docs/benchmarks.md lists its folders.")
    worse = sum(faults_of(name, given.data) for name in given.only)
    print(f"\n{worse} figures are worse than the page says.")
    sys.exit(worse > 0)
