"""The default model on real populations, binned so that an end bin holds most of the values.

Usage: python scripts/benchmarks/crowded.py DATA
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from figures import Figure, coverage, not_ok, show

import binstan

SHARES = (0.6, 0.8, 0.92)  # of the end bin
BEYOND = np.array([1, 0.55, 0.28, 0.1])  # the part of the other values beyond each edge


def populations_in(folder: Path) -> Iterator[tuple[str, np.ndarray, float, float]]:
    """Yield the name, values and limits of each population of measurements."""
    kinds = pd.read_csv(folder / "populations.csv", index_col="population")["kind"]
    tables = pd.read_csv(folder / "tables.csv").fillna({"lower": -np.inf, "upper": np.inf})
    values = pd.read_parquet(folder / "values.parquet").groupby("population", observed=True)
    for name in kinds.index[kinds != "count"]:
        fine = tables[tables["table"] == f"{name}:fine"]
        found = values.get_group(name)["value"].to_numpy(float)
        yield name, found, fine["lower"].min(), fine["upper"].max()


def crowded_tables(data: Path) -> Iterator[pd.DataFrame]:
    """Yield tables of up to five bins, each with its crowded `end` and its true mean and median."""
    for folder in ("populations", "awkward"):
        for name, values, low, high in populations_in(data / folder):
            for share in SHARES:
                beyond = (1 - share) * BEYOND
                for side, limit, levels in (("bottom", low, 1 - beyond), ("top", high, beyond)):
                    cuts = np.unique([float(f"{x:.3g}") for x in np.quantile(values, levels)])
                    edges = np.array([low, *cuts[(low < cuts) & (cuts < high)], high])
                    if len(edges) < 5:
                        continue
                    counts = np.histogram(values, edges)[0]
                    yield pd.DataFrame(
                        {"lower": edges[:-1], "upper": edges[1:], "count": counts}
                    ).assign(
                        table=f"{folder} {name} {side} {share}",
                        end=f"{'Open' if np.isinf(limit) else 'Closed'} {side}",
                        mean=values.mean(),
                        median=np.median(values),
                    )


def figures(data: Path) -> list[Figure]:
    tables, found = pd.concat(crowded_tables(data)), []
    for end, some in tables.groupby("end"):
        rows = some[["table", "lower", "upper", "count"]]
        summary = binstan.batch(rows, by="table", prob=0.9, continuous=True)
        truths = some.groupby("table").first()
        for name in ("mean", "median"):
            shown = summary[(summary["quantity"] == name) & (summary["status"] == "ok")]
            truth = shown["group"].map(truths[name])
            is_held = truth.between(shown["lower"], shown["upper"])
            found.append(coverage(str(end), f"{name.capitalize()}: coverage", is_held))
        found += [Figure(str(end), "Tables", len(truths), 0), not_ok(str(end), summary)]
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    show(figures(parser.parse_args().data))
