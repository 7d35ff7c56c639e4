"""The mean of nine wing lengths with a known sigma, by three routes that share no code."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import binstan

WINGS = np.array([16.4, 17.0, 17.2, 17.4, 18.2, 18.2, 18.2, 19.9, 20.8])
SIGMA, PRIOR_MEAN, PRIOR_SD = 1.3309237, 19.5, 10.0


def log_posterior(mu: float) -> float:
    misses = (WINGS - mu) / SIGMA
    return -(misses @ misses + ((mu - PRIOR_MEAN) / PRIOR_SD) ** 2) / 2


def main(out: Path = Path("output/moth_wings")) -> dict[str, Any]:
    variance = 1 / (len(WINGS) / SIGMA**2 + 1 / PRIOR_SD**2)
    mean = variance * (WINGS.sum() / SIGMA**2 + PRIOR_MEAN / PRIOR_SD**2)

    fit = binstan.fit(
        binstan.Table.from_values(WINGS, variable="Wing length"),
        "normal",
        fix={"sigma": SIGMA},
        priors={"mu": f"normal({PRIOR_MEAN}, {PRIOR_SD})"},
    )
    walks = {
        label: binstan.random_walk_metropolis(
            log_posterior, {"mu": PRIOR_MEAN}, step=1, draws=40_000, burn_in=1000, thin=thin
        )
        for label, thin in [("every draw", 1), ("1 draw in 10", 10)]
    }
    walked, sampled = (tree["posterior"]["mu"].values for tree in (walks["every draw"], fit.idata))
    acceptance = float(walks["every draw"]["sample_stats"]["accepted"].mean())

    routes = pd.DataFrame(
        [
            [mean, np.sqrt(variance), np.sqrt(variance + SIGMA**2)],
            [sampled.mean(), sampled.std(), fit.predict().std()],
            [walked.mean(), walked.std(), np.hypot(walked.std(), SIGMA)],
        ],
        index=["conjugate", "Stan", "Metropolis"],
        columns=["mean", "sd", "predictive sd"],
    )
    print(routes.round(5))
    print(f"Metropolis accepted {acceptance:.2f} of its proposals.")

    out.mkdir(parents=True, exist_ok=True)
    binstan.plots.autocorrelation(walks).savefig(out / "autocorrelation.png")
    fit.plot("update").savefig(out / "update.png")
    fit.plot("predictive").savefig(out / "predictive.png")
    return {"routes": routes, "acceptance": acceptance}


if __name__ == "__main__":
    main()
