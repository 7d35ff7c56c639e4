"""Results of every kind, fitted once for the tests of plots and reports."""

from functools import cache

import numpy as np
import pandas as pd
from claims import CLAIMS

import binstan
from binstan import Table, engine

INF = np.inf
WINGS = [16.4, 17.0, 17.2, 17.4, 18.2, 18.2, 18.2, 19.9, 20.8]
MARKUP = ["$10 to $20", "<b>5+</b>", r"$\frac{$ </script>", "_x <img src=//localhost/a>"]
VISITS = {"0": (0, 0), "1-2": (1, 2), "3-4": (3, 4), "5+": (5, INF)}


def quick(table, family=None, **options):
    return binstan.fit(table, family, **{"method": "importance"} | options)


def binned(values, edges):
    return Table.from_edges(edges, np.histogram(values, edges)[0])


def survey(groups, size):
    """The last group is all in the open bin, so that on its own it has no finite estimate."""
    rng = np.random.default_rng(5)
    group, age = np.arange(size) % groups, rng.choice([20, 40, 60], size)
    visits = rng.poisson(np.exp(0.5 + 0.01 * (age - 40) + rng.normal(0, 0.4, groups)[group]))
    visits[group == groups - 1] = 9
    labels = np.array(list(VISITS))[np.searchsorted([0, 2, 4], visits)]
    sex = rng.choice(["f", "m"], size)
    return pd.DataFrame({"visits": labels, "age": age, "sex": sex, "region": group}).assign(
        region=lambda rows: rows["region"].map("${0:02} to ${0:02}".format)
    )


def marked_up():
    data = Table.from_edges([0, 10, 20, 40, INF], [30, 50, 40, 10]).to_dict()
    left_out = [{"label": "<i>refused</i>", "count": 7, "reason": "a non-answer"}]
    texts = {"labels": MARKUP, "name": MARKUP[2], "variable": MARKUP[1] + MARKUP[0], "unit": "$"}
    return Table.from_dict(data | texts | {"left_out": left_out})


def _makers():
    rng, bounds, edges = np.random.default_rng(1), Table.from_bounds, Table.from_edges
    return {
        "claims": lambda: quick(CLAIMS, "lognormal", quantile=0.9, share_above=1000),
        "nuts": lambda: binstan.fit(CLAIMS, "lognormal"),
        "flexible": lambda: quick(CLAIMS),
        "mixture": lambda: quick(
            binned(np.append(rng.normal(10, 1, 300), rng.normal(16, 2, 200)), np.arange(5, 26)),
            "normal",
            components=2,
        ),
        "hurdle": lambda: quick(
            bounds([0, 0, 10, 20, 40], [0, 10, 20, 40, INF], [60, 100, 120, 130, 80]), "gamma"
        ),
        "losses": lambda: quick(edges([-INF, 0, 10, 20, 40, INF], [9, 100, 120, 130, 80])),
        "tally": lambda: quick(bounds([0, 1, 3, 5], [0, 2, 4, INF], [40, 35, 15, 10])),
        "conflict": lambda: quick(CLAIMS, "lognormal", priors={"mu": "normal(4, 0.05)"}),
        "infinite": lambda: quick(CLAIMS, "loglogistic"),
        "partly infinite": lambda: quick(edges([0, 1, 4, 16, INF], [50, 31, 14, 5]), "loglogistic"),
        "mle": lambda: quick(
            edges([-INF, 160, 170, 180, INF], [10, 300, 500, 190]), "normal", method="mle"
        ),
        "prior-driven": lambda: quick(edges([0, 100, INF], [0, 50]), "lognormal"),
        "counts": lambda: quick(bounds([0, 1, 3, 5], [0, 2, 4, INF], [40, 35, 15, 10]), "poisson"),
        "wide counts": lambda: quick(
            bounds([0, 1, 5, 50, 250], [0, 4, 49, 249, INF], [200, 400, 270, 30, 8]), "negbin"
        ),
        "wings": lambda: quick(
            Table.from_values(WINGS),
            "normal",
            fix={"sigma": 1.33},
            priors={"mu": "normal(19.5, 1)"},
        ),
        "overlap": lambda: quick(
            bounds([0, 10, 30, 0, 20, 50], [10, 30, INF, 20, 50, INF], [20, 50, 30, 45, 40, 15]),
            "gamma",
        ),
        "exact": lambda: quick(bounds([0, 12, 20], [10, 12, INF], [20, 5, 9]), "gamma"),
        "truncated": lambda: quick(
            edges([500, 1000, 2500, 1e4, INF], [200, 260, 200, 50]), "lomax", truncate_below=500
        ),
        "pile": lambda: quick(
            bounds([0, 0, 10, 20, 40], [0, 10, 20, 40, INF], [60, 100, 120, 130, 80]),
            continuous=True,
        ),
        "100 bins": lambda: quick(binned(45 * rng.weibull(2, 9000), [*range(100), INF]), "weibull"),
        "15 decades": lambda: quick(
            binned(rng.lognormal(3, 5, 1000), 10.0 ** np.arange(-6, 10)), "lognormal"
        ),
        "markup": lambda: quick(marked_up(), "gamma"),
        "custom": lambda: binstan.fit(CLAIMS, stan=engine.STAN_DIR / "starters/lognormal.stan"),
        "comparison": lambda: binstan.compare(
            CLAIMS, family=["lognormal", "loglogistic", "exponential"], method="importance"
        ),
        "regression": lambda: binstan.fit(
            survey(5, 200),
            "poisson",
            formula="~ age + sex + (1 | region)",
            bins="visits",
            draws=800,
        ),
        "many groups": lambda: binstan.fit(
            survey(45, 450).drop(columns=["age", "sex"]),
            "poisson",
            formula="~ (1 | region)",
            bins="visits",
            draws=400,
        ),
    }


NAMES = list(_makers())


@cache
def sample(name):
    return _makers()[name]()
