"""A user's own Stan program: the data that it may ask for."""

from typing import Any

import numpy as np

from binstan import engine
from binstan.errors import InputError
from binstan.families import Bins, Limit
from binstan.options import FitOptions, flag
from binstan.tables import Table

RUN_OPTIONS = {"stan", "method", "draws", "seed", "timeout", "prob"}
LARGEST_INTEGER = 2**31 - 1


def check_options(table: Table, options: FitOptions) -> None:
    given = set(options.model_dump(exclude_defaults=True)) - RUN_OPTIONS
    given |= {name for name in ("mean", "bin_means") if getattr(table, name) is not None}
    for name in sorted(given):
        raise InputError(
            f"{flag(name)} does not reach your own Stan program. Leave it out, and write what "
            "you want in the program."
        )


def custom_bins(table: Table, discrete: bool) -> Bins:
    least = Limit(0, "a program of counts takes no negative ones.") if discrete else None
    return Bins.of(table, discrete, least or Limit(-np.inf, ""), Limit(np.inf, ""))


def custom_data(program: engine.Program, bins: Bins, options: FitOptions) -> dict[str, Any]:
    """Those of the documented variables that the program declares."""
    if options.method == "mle" and "use_prior" not in program.inputs:
        raise InputError(
            f"--method mle must switch off the priors in {program.main}. Declare `int use_prior;` "
            "as data and put them under `if (use_prior)`, or use --method map."
        )
    sketch = bins.sketch
    offered: dict[str, Any] = {
        "K": len(bins),
        "counts": bins.counts,
        "use_prior": int(options.method != "mle"),
        "center": sketch.center,
        "spread": sketch.spread,
        "log_center": sketch.log_center,
        "log_spread": sketch.log_spread,
    }
    lo, hi = (bounds[:-1] for bounds in bins.stan_bounds())
    if bins.discrete:
        last = np.where(hi == np.inf, -1, hi)
        if max(lo.max(), last.max()) > LARGEST_INTEGER:
            raise InputError(f"Stan's integers end at {LARGEST_INTEGER:,}. Use `lo` and `hi`.")
        offered |= {"first": lo.astype(int), "last": last.astype(int)}
    else:
        offered |= {"lo": lo, "hi": hi}
    for name in sorted(set(program.inputs) - offered.keys()):
        raise InputError(
            f"{program.main} declares the data {name!r}, which binstan does not supply. It has "
            f"{', '.join(offered)}. Set other constants in `transformed data`."
        )
    return {name: offered[name] for name in program.inputs}
