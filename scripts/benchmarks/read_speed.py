"""Time and memory of reading many tables, as ratios to pandas.read_csv on the same file.

python scripts/benchmarks/read_speed.py [--tables 75000]
"""

import argparse
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from binstan.reading import bins_frame, read_tables

EDGES = [0, 10, 15, 20, 25, 30, 35, 40, 45, 50, 60, 75, 100, 125, 150, 200]
MOST_TIMES_PANDAS = 6


def write_tracts(path: Path, tables: int, labelled: bool) -> None:
    """A long file of 16 income bins a tract, as bounds or as labels."""
    lower = np.array(EDGES) * 1000
    if labelled:
        ranges = [f"${a:,} to ${b - 1:,}" for a, b in pairwise(lower)]
        bins = {"income": [*ranges, f"${lower[-1]:,} or more"]}
    else:
        bins = {"lower": lower, "upper": [*map(str, lower[1:]), "inf"]}
    frame = pd.DataFrame(
        {"fips": np.repeat([f"{1001000000 + i:011d}" for i in range(tables)], len(lower))}
        | {name: np.tile(column, tables) for name, column in bins.items()}
    )
    frame["count"] = np.random.default_rng(1).lognormal(5, 1.5, len(frame)).astype(int)
    frame.to_csv(path, index=False)


def seconds(*jobs: Callable[[], object]) -> list[float]:
    """The least processor time of each job in three rounds."""
    times = np.empty((3, len(jobs)))
    for turn, index in np.ndindex(times.shape):
        start = time.process_time()
        jobs[index]()
        times[turn, index] = time.process_time() - start
    return times.min(axis=0).tolist()


def peak_over_file_size(path: Path) -> float:
    tracemalloc.start()
    read_tables(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / path.stat().st_size


def measure(path: Path, tables: int, labelled: bool) -> float:
    write_tracts(path, max(tables // 10, 1), labelled)
    small = peak_over_file_size(path)
    write_tracts(path, tables, labelled)
    plain, opened, built = seconds(
        lambda: pd.read_csv(path, dtype={"fips": str}),
        lambda: read_tables(path),
        lambda: bins_frame(read_tables(path)),
    )
    print(
        f"{'labels' if labelled else 'bounds'}: {tables * len(EDGES):,} rows, "
        f"pandas {plain:.2f} s; read_tables {opened / plain:.1f} times that, and "
        f"{built / plain:.1f} times with every table built. Peak memory "
        f"{peak_over_file_size(path):.1f} times the file ({small:.1f} for a tenth of the tables)."
    )
    return built / plain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=75_000)
    tables = parser.parse_args().tables
    with tempfile.TemporaryDirectory() as folder:
        worst = max(measure(Path(folder, "tracts.csv"), tables, x) for x in (False, True))
    if worst > MOST_TIMES_PANDAS:
        raise SystemExit(f"Slower than the target of {MOST_TIMES_PANDAS} times pandas.")


if __name__ == "__main__":
    main()
