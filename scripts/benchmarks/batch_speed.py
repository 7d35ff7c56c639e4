"""The speed and memory of a batch, beside the loop that a cmdstanpy user would write.

python scripts/benchmarks/batch_speed.py COUNTIES [--parts speed scaling pooled single] ...

COUNTIES is a folder with bins.csv (fips,lower,upper,count). Everything runs in turn on the same
cores. A batch is timed as a whole command: start-up, reading, the summary and the report.
Compiling is left out on both sides. Exits with 1 if a target is missed.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from plain import plain_fitter, seconds
from scipy import stats

import binstan
from binstan import engine

BATCHES = {"lognormal": (["--family", "lognormal"], 45), "default": ([], 20)}
MOST_TIME_RATIO, MOST_MEGABYTES, MOST_POOLED_MEGABYTES = 11, 1000, 2000


def verdict(is_met: bool, target: str) -> str:
    return f"target {target}: {'met' if is_met else 'MISSED'}"


def plain_rate(bins: pd.DataFrame, size: int) -> float:
    """Tables a second, on a random sample. A county that fails is left out of both counts."""
    fit, tables, times = plain_fitter(), bins.groupby("fips"), []
    keys = np.random.default_rng(1).permutation(sorted(tables.groups))[: size + 1]
    for key in keys:
        with suppress(RuntimeError):
            times.append(seconds(lambda key=key: fit(tables.get_group(key))))
    times = times[1:]  # the first pays for imports
    print(f"plain loop: {np.mean(times) * 1000:.0f} ms a table, on {len(times)} of {len(keys) - 1}")
    return 1 / float(np.mean(times))


def write_tables(bins: pd.DataFrame, size: int, path: Path, with_state: bool) -> None:
    """Counties in a random order, over again under new keys if there are too few."""
    keys = np.resize(np.random.default_rng(2).permutation(np.unique(bins["fips"])), size)
    chosen = pd.DataFrame({"fips": keys, "key": [f"{i:011d}" for i in range(size)]})
    chosen = chosen.assign(state=chosen["fips"].str[:2]) if with_state else chosen
    chosen.merge(bins).drop(columns="fips").to_csv(path, index=False)


def run_batch(bins: pd.DataFrame, size: int, options: list[str]) -> tuple[float, float, float]:
    """Seconds, processor seconds, and the peak in MB of all its processes' resident memory."""
    with tempfile.TemporaryDirectory() as name:
        file, out = Path(name, "bins.csv"), Path(name, "out")
        write_tables(bins, size, file, "--pool" in options)
        command = [sys.executable, "-m", "binstan", "batch", file, "--by", "key", "--out", out]
        start, used, peak = time.perf_counter(), sum(os.times()[2:4]), 0
        process = psutil.Popen([*command, *options], stdout=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, resident(process))
            time.sleep(0.25)
        elapsed, used = time.perf_counter() - start, sum(os.times()[2:4]) - used
        if process.returncode not in (0, 3):
            sys.exit(f"The batch did not finish: status {process.returncode}.")
        statuses = binstan.load(out).groupby("group")["status"].first()
        print(f"statuses: {statuses.value_counts().to_dict()}")
        if len(statuses) != size:
            sys.exit(f"The batch has {len(statuses):,} of {size:,} tables.")
    return elapsed, used, peak / 1e6


def resident(process: psutil.Process) -> int:
    """A child that has not yet started its own program shares its parent's memory: skip it."""
    size = 0
    with suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                if each.cmdline() != each.parent().cmdline():
                    size += each.memory_info().rss
    return size


def speed(bins: pd.DataFrame, args: argparse.Namespace) -> bool:
    plain, size, met = plain_rate(bins, args.plain), args.tables or bins["fips"].nunique(), []
    for name, (options, target) in BATCHES.items():
        elapsed, _, _ = run_batch(bins, size, options)
        met.append((ratio := size / elapsed / plain) >= target)
        print(
            f"{name} batch: {size:,} tables in {elapsed:.1f} s, {size / elapsed:.0f} a second, "
            f"{ratio:.1f} times the plain loop; {verdict(met[-1], str(target))}"
        )
    return all(met)


def scaling(bins: pd.DataFrame, args: argparse.Namespace) -> bool:
    sizes, options = (args.most // 10, args.most), BATCHES[args.scaling_model][0]
    (_, short, _), (_, long, peak) = (run_batch(bins, size, options) for size in sizes)
    in_time, in_memory = long / short <= MOST_TIME_RATIO, peak < MOST_MEGABYTES
    print(
        f"{args.scaling_model} batch: {sizes[0]:,} tables in {short:.0f} s of processor time, "
        f"{sizes[1]:,} in {long:.0f} s, "
        f"{long / short:.1f} times; {verdict(in_time, f'{MOST_TIME_RATIO} at most')}"
    )
    print(f"peak memory: {peak:.0f} MB; {verdict(in_memory, f'under {MOST_MEGABYTES:,}')}")
    return in_time and in_memory


def pooled(bins: pd.DataFrame, args: argparse.Namespace) -> bool:
    elapsed, used, peak = run_batch(bins, args.most, ["--pool", "~ (1 | state)"])
    is_met = peak < MOST_POOLED_MEGABYTES
    print(
        f"pooled batch: {args.most:,} tables in {elapsed:.0f} s ({used:.0f} s of processor time), "
        f"peak memory {peak:.0f} MB; {verdict(is_met, f'under {MOST_POOLED_MEGABYTES:,}')}"
    )
    return is_met


def with_scipy(table: pd.DataFrame) -> object:
    """CensoredData takes no counts, so it needs one interval a household."""
    with np.errstate(divide="ignore"):
        bounds = np.log(table[["lower", "upper"]].to_numpy()).repeat(table["count"], axis=0)
    return stats.norm.fit(stats.CensoredData.interval_censored(*bounds.T))


def with_pymc(table: pd.DataFrame) -> object:
    import pymc as pm

    with pm.Model():
        law = pm.LogNormal.dist(pm.Normal("mu", 10, 5), pm.LogNormal("sigma", 0, 2))
        below = pm.math.exp(pm.logcdf(law, table["lower"].to_numpy(float)[1:]))
        shares = pm.math.concatenate([below, [1]]) - pm.math.concatenate([[0], below])
        counts = table["count"].to_numpy()
        pm.Multinomial("counts", counts.sum(), shares, observed=counts)
        return pm.sample(chains=4, random_seed=1, progressbar=False)


def single(bins: pd.DataFrame, args: argparse.Namespace) -> bool:
    totals = bins.groupby("fips")["count"].sum().sort_values(kind="stable")
    table = bins[bins["fips"] == totals.index[len(totals) // 2]].drop(columns="fips")
    fitters: dict[str, Callable[[pd.DataFrame], object]] = {
        f"binstan, {method}": lambda t, m=method: binstan.fit(t, "lognormal", method=m).summary()
        for method in ("importance", "nuts", "mle")
    }
    fitters |= {"plain cmdstanpy": plain_fitter(), "scipy CensoredData, no intervals": with_scipy}
    if importlib.util.find_spec("pymc"):
        fitters["PyMC"] = with_pymc
    else:
        print("PyMC is not installed")
    print(f"one lognormal fit to the median county, {table['count'].sum():,} households:")
    for name, fit in fitters.items():
        fit(table)
        middle = np.median([seconds(lambda fit=fit: fit(table)) for _ in range(args.repeats)])
        print(f"  {name}: {middle * 1000:,.0f} ms")
    return True


def main() -> None:
    parts = {"speed": speed, "scaling": scaling, "pooled": pooled, "single": single}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("counties", type=Path, help="the folder that holds bins.csv")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--plain", type=int, default=100, help="counties for the plain loop")
    parser.add_argument("--tables", type=int, help="tables for the speed part; default: all")
    parser.add_argument("--most", type=int, default=75_000, help="tables for scaling and pooled")
    parser.add_argument("--scaling-model", choices=BATCHES, default="lognormal")
    parser.add_argument("--repeats", type=int, default=5, help="timings of each single fit")
    args = parser.parse_args()
    bins = pd.read_csv(args.counties / "bins.csv", dtype={"fips": str})
    engine.precompile(["family", "curve", "pool"])
    met = [parts[name](bins, args) for name in args.parts]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
