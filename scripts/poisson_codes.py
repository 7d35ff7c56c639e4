"""A Poisson rate from coded answers, after A. R. Vargas, "Two Bayesian models for binned data"."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import binstan

CODEBOOK = {1: "never", 2: "1 or 2", 3: "3 or 4", 4: "5+"}
PRIORS = {"rate": "lognormal(0, 5)"}


def coded(values: np.ndarray) -> binstan.Table:
    return binstan.Table.from_codes(np.searchsorted([0, 2, 4], values) + 1, CODEBOOK)


def repeated_estimates(samples: np.ndarray) -> pd.Series:
    """The MLE of each sample; NaN where all of it lies in one end bin, so that there is none."""
    tables, found = [coded(values) for values in samples], {}
    for table in set(tables):
        try:
            found[table] = binstan.fit(table, "poisson", method="mle").mean().estimate
        except binstan.InputError:
            found[table] = np.nan
    return pd.Series([found[table] for table in tables])


def main(
    out: Path = Path("output/poisson_codes"), n: int = 100, rate: float = 8.0, repeats: int = 300
) -> dict[str, Any]:
    article = binstan.Table.from_labels(CODEBOOK.values(), [0, 2, 8, 90])
    fit = binstan.fit(article, "poisson", priors=PRIORS)
    print(fit, end="\n\n")

    samples = np.random.default_rng(1).poisson(rate, (repeats + 1, n))
    tables = {"binned": coded(samples[0]), "unbinned": binstan.Table.from_values(samples[0])}
    pair = {name: binstan.fit(data, "poisson", priors=PRIORS) for name, data in tables.items()}
    print(f"{n} values simulated at rate {rate:g}")
    for name, one in pair.items():
        print(f"  {name:9}{one.mean()}")
    estimates = repeated_estimates(samples[1:])
    print(
        f"The binned MLE has sd {estimates.std():.3f} over {estimates.count()} repeats "
        f"({estimates.isna().sum()} more had none); the posterior sd is "
        f"{pair['binned'].mean().sd:.3f}."
    )

    out.mkdir(parents=True, exist_ok=True)
    fit.plot().savefig(out / "density.png")
    binstan.plots.overlay(pair, "rate").savefig(out / "binned_and_unbinned.png")
    figure = pair["binned"].plot("posterior", quantity="rate")
    ax = figure.axes[0]
    label = "MLE in repeated samples"
    ax.hist(estimates.dropna(), 15, density=True, histtype="step", color="black", label=label)
    ax.autoscale()
    ax.legend(frameon=False)
    figure.savefig(out / "sampling_distribution.png")
    return {"article": fit, "estimates": estimates, **pair}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n", type=int, default=100, help="values in each simulated sample")
    parser.add_argument("--rate", type=float, default=8.0, help="their true rate")
    parser.add_argument("--repeats", type=int, default=300, help="samples for the MLE's spread")
    main(**vars(parser.parse_args()))
