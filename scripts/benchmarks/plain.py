"""What a cmdstanpy user would write for one binned lognormal: the yardstick for speed."""

import logging
import time
from collections.abc import Callable

import arviz_base
import arviz_stats
import cmdstanpy
import numpy as np
import pandas as pd

from binstan import engine
from binstan.engine.toolchain import ensure_toolchain

PLAIN_PROGRAM = """
data {
  int<lower=3> K;
  vector[K - 1] edges;
  vector[K] counts;
}
parameters {
  real mu;
  real<lower=0> sigma;
}
model {
  mu ~ normal(10, 5);
  sigma ~ lognormal(0, 2);
  target += counts[1] * lognormal_lcdf(edges[1] | mu, sigma);
  for (k in 2:K - 1)
    target += counts[k] * log_diff_exp(lognormal_lcdf(edges[k] | mu, sigma),
                                       lognormal_lcdf(edges[k - 1] | mu, sigma));
  target += counts[K] * lognormal_lccdf(edges[K - 1] | mu, sigma);
}
"""


def plain_fitter() -> Callable[[pd.DataFrame], object]:
    cmdstanpy.set_cmdstan_path(str(ensure_toolchain().root))
    logging.getLogger("cmdstanpy").disabled = True
    program = engine.compile_sources({"plain.stan": PLAIN_PROGRAM}, "plain.stan")
    model = cmdstanpy.CmdStanModel(exe_file=program.exe)

    def fit(table: pd.DataFrame) -> object:
        data = {"K": len(table), "edges": table["lower"].iloc[1:], "counts": table["count"]}
        arrays = {name: np.asarray(value) for name, value in data.items()}
        draws = model.sample(data=arrays, seed=1, show_progress=False)
        return arviz_stats.summary(arviz_base.from_cmdstanpy(draws))

    return fit


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
