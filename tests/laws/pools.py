"""Random sets of tables, and the laws that their pools obey."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import binstan

OPTIONS = {"by": "table", "count": "count", "continuous": True, "prob": 0.9, "workers": 1}
LARGE = 100_000


def random_set(seed, is_trend=False):
    """The rows of 5 to 40 tables with a covariate x, the first of them large; and the truths."""
    rng = np.random.default_rng(seed)
    size, slope, between = rng.choice([5, 15, 25, 40]), rng.normal(0, 0.1), rng.uniform(0.02, 0.25)
    law = [stats.lognorm(0.7), stats.gamma(3), stats.fisk(3), stats.weibull_min(2)][seed % 4]
    levels = np.linspace(0.08, 0.94, rng.integers(3, 12))
    edges, unit = np.array([0, *law.ppf(levels) / law.median(), np.inf]), 10 ** rng.uniform(0, 5)
    usual, has_own_edges = 30 * 10 ** rng.uniform(0, 4.5), rng.random() < 0.3
    x = np.linspace(-2, 2, size) if is_trend else rng.normal(0, 1, size)
    medians, rows = np.exp(slope * x + rng.normal(0, between, size)), []
    for k, median in enumerate(medians):
        own = edges * rng.uniform(0.8, 1.25) ** has_own_edges
        n = int(usual * rng.uniform(0.7, 2)) if k else max(LARGE, int(usual))
        counts = rng.multinomial(n, np.diff(law.cdf(own / median * law.median())))
        bins = {"lower": unit * own[:-1], "upper": unit * own[1:], "count": counts}
        rows.append(pd.DataFrame({"table": f"t{k:02}", "x": x[k], **bins}))
    return pd.concat(rows), slope, unit * medians


def pooled(rows, seed=1):
    with tempfile.TemporaryDirectory() as folder:
        summary = binstan.batch(rows, folder, pool="~ x", seed=seed, **OPTIONS)
        effects = pd.read_csv(Path(folder, "effects.csv")).set_index(["term", "of"])
    return summary[summary["quantity"] != "sd"], effects.loc["x", "location"]


def holds_effect(seed, is_trend):
    """Whether the interval holds the effect of a covariate, or of evenly spaced years."""
    rows, slope, _ = random_set(seed, is_trend)
    _, effect = pooled(rows)
    return effect["lower"] < slope < effect["upper"]


def outcomes(seed):
    """Whether each law holds on this set. `medians held` is the share that the intervals hold."""
    rows, slope, medians = random_set(seed)
    (found, effect), (again, effect_again) = pooled(rows), pooled(rows, seed=2)
    width, alone = found["upper"] - found["lower"], found["alone_upper"] - found["alone_lower"]
    is_large, is_named = found["group"] == "t00", found["message"].str.contains("badly")
    of_medians = found[found["quantity"] == "median"]
    own = stats.linregress(rows.groupby("table")["x"].first(), np.log(of_medians["alone"]))
    # A 90% interval is 3.3 sds wide, and two runs differ by about a tenth of an sd.
    return {
        "plain tables are ok": (found["status"] == "ok").mean() > 0.9,
        "a large table stays": (found["moved"].abs() < alone / 6)[is_large].all()
        and (width / alone)[is_large].between(2 / 3, 3 / 2).all(),
        "no interval is much wider": (width < 1.5 * alone)[~is_named].all(),
        "the effect is the tables' own": abs(effect["estimate"] - own.slope)
        < 1.5 * max(own.stderr, effect["sd"]),
        "two seeds agree": ((found["estimate"] - again["estimate"]).abs() < width / 5).all()
        and abs(effect["estimate"] - effect_again["estimate"]) < effect["sd"] / 2,
        "the effect is held": effect["lower"] < slope < effect["upper"],
        "medians held": np.mean((of_medians["lower"] < medians) & (medians < of_medians["upper"])),
    }
