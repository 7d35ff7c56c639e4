"""A random-walk Metropolis sampler. It shares nothing with Stan, so it can check Stan's answers."""

from collections.abc import Callable, Mapping

import numpy as np
import xarray as xr
from arviz_base import from_dict

from binstan.common.errors import InputError


def random_walk_metropolis(
    log_density: Callable[..., float],
    start: Mapping[str, float],
    *,
    step: float | Mapping[str, float] = 1.0,
    draws: int = 10_000,
    burn_in: int = 1000,
    thin: int = 1,
    chains: int = 1,
    seed: int = 1,
) -> xr.DataTree:
    """Sample a log density that takes the parameters of `start` as keywords.

    Proposals are normal with sd `step`. Each chain takes `burn_in` steps, which are dropped, and
    then `draws` steps, of which every `thin`-th is kept. `sample_stats["accepted"]` says which
    kept steps moved.
    """
    names = list(start)
    steps = np.array([step.get(n, 0) if isinstance(step, Mapping) else step for n in names], float)
    if min(draws, thin, chains) < 1 or burn_in < 0 or not (steps > 0).all():
        raise InputError(
            "Each parameter's step, draws, thin and chains must be positive; burn_in may be 0."
        )
    first = float(log_density(**start))
    if not np.isfinite(first):
        raise InputError(f"The log density at the start is {first}. Start where it is finite.")

    rng, total = np.random.default_rng(seed), burn_in + draws
    values = np.empty((chains, total, len(names)))
    accepted = np.zeros((chains, total), bool)
    for chain in range(chains):
        here, height = np.array([start[name] for name in names], float), first
        jumps = steps * rng.standard_normal((total, len(names)))
        for i, allowed_drop in enumerate(rng.exponential(size=total)):
            there = here + jumps[i]
            proposed = log_density(**dict(zip(names, there.tolist(), strict=True)))
            if proposed > height - allowed_drop:
                here, height, accepted[chain, i] = there, proposed, True
            values[chain, i] = here
    kept = slice(burn_in, None, thin)
    posterior = {name: values[:, kept, k] for k, name in enumerate(names)}
    return from_dict({"posterior": posterior, "sample_stats": {"accepted": accepted[:, kept]}})
