"""A lognormal from nine bins, after A. R. Vargas, "Two Bayesian models for binned data" (2022)."""

from pathlib import Path
from typing import Any

import numpy as np

import binstan

EDGES = [0, 25, 50, 75, 100, 250, 500, 1000, 5000, np.inf]
COUNTS = [114, 76, 58, 51, 140, 107, 77, 124, 42]
PRIORS = {"mu": "normal(0, 10)", "sigma": "lognormal(0, 5)"}


def main(out: Path = Path("output/lognormal_claims")) -> dict[str, Any]:
    table = binstan.Table.from_edges(EDGES, COUNTS, variable="Claim size", unit="$")
    fit = binstan.fit(table, "lognormal", priors=PRIORS)
    print(fit, end="\n\n")

    mle = binstan.fit(table, "lognormal", method="mle")
    mode = binstan.fit(table, "lognormal", priors=PRIORS, method="map")
    for name, optimum in [("MLE", mle), ("MAP", mode)]:
        mu, sigma = optimum.summary()["estimate"][["mu", "sigma"]]
        print(f"{name}: mu {mu:.6f}, sigma {sigma:.6f}")
    laplace = binstan.fit(table, "lognormal", priors=PRIORS, method="laplace")
    print("Laplace", laplace.mean(prob=0.89))
    print("NUTS   ", fit.mean(prob=0.89))
    print(
        'The article has 1385.3, with a "95%" interval of 1090.7 to 1696.4. That is the 89%\n'
        "interval, the default of the R function that it calls."
    )

    # What does binning cost? Fit the same 100 values with and without it.
    values = np.random.default_rng(1).lognormal(5.3, 2, 100)
    tables = {
        "binned": binstan.Table.from_edges(EDGES, np.histogram(values, EDGES)[0]),
        "unbinned": binstan.Table.from_values(values),
    }
    pair = {name: binstan.fit(data, "lognormal", priors=PRIORS) for name, data in tables.items()}

    fit.save(out / "run")
    for kind in ("density", "posterior", "update", "predictive", "trace"):
        fit.plot(kind).savefig(out / f"{kind}.png")
    for quantity in ("mu", "sigma"):
        binstan.plots.overlay(pair, quantity).savefig(out / f"binned_and_unbinned_{quantity}.png")
    print(f"\nThe plots are in {out}, and the report is {out / 'run' / 'report.html'}")
    return {"nuts": fit, "mle": mle, "map": mode, "laplace": laplace, **pair}


if __name__ == "__main__":
    main()
