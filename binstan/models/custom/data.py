"""The data that a user's own program may ask for, checked before it is compiled."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from binstan import engine
from binstan.common.arrays import Array
from binstan.common.errors import InputError, OptionError, did_you_mean
from binstan.common.options import JointOptions, Method, ModelOptions
from binstan.common.spelling import option
from binstan.models.family import without_zeros
from binstan.tables.bins import Bins

OFFERED = (
    *("K", "counts", "lo", "hi", "first", "last", "lower_limit", "upper_limit", "use_prior"),
    *(
        "center",
        "spread",
        "log_center",
        "log_spread",
        "G",
        "grid",
        "L",
        "levels",
        "P",
        "X",
        "offsets",
    ),
)
# Options that reach a program only through this data.
NEEDS = {"truncate_below": "lower_limit", "truncate_above": "upper_limit", "formula": "X"}
LARGEST_INTEGER = 2**31 - 1
LEVELS = special.ndtr(np.sinh(np.linspace(-1, 1, 161) * np.arcsinh(7 / 3)) * 3)


@dataclass(frozen=True)
class Source:
    """A program's text, which may come from another machine."""

    files: Mapping[str, str]
    main: str

    @cached_property
    def declared(self) -> dict[str, list[str]]:
        return engine.declared(self.files, self.main)

    @property
    def inputs(self) -> list[str]:
        return self.declared["inputs"]

    @property
    def is_curve(self) -> bool:
        """Whether it is an edit of the curve model, and takes that model's data."""
        return "mean_curve" in self.inputs and bool({"knots", "first_piece"} & set(self.inputs))

    @property
    def is_pool(self) -> bool:
        return bool({"heap_of", "first_cell"} & set(self.inputs))

    @property
    def is_joint(self) -> bool:
        return "x_bin" in self.inputs

    @property
    def has_latent(self) -> bool:
        """Whether it integrates bracketed predictors out, as the starter `bracket` does."""
        return "log_rule" in self.inputs

    @property
    def added(self) -> list[str]:
        """The variables that an edit of a built-in program has, and the program itself has not."""
        blocks = ("parameters", "transformed parameters", "generated quantities")
        built_in = _declares("joint" if self.is_joint else "pool" if self.is_pool else "curve")
        usual = {name for block in blocks for name in built_in[block]}
        return [name for block in blocks for name in self.declared[block] if name not in usual]

    @property
    def has_distribution(self) -> bool:
        written = {*self.declared["transformed parameters"], *self.declared["generated quantities"]}
        points = {"cdf": "grid", "quantiles": "levels"}
        return (
            self.is_curve
            or self.is_joint
            or any(x in written and at in self.inputs for x, at in points.items())
        )

    def compiled(self) -> engine.Program:
        return engine.compile_sources(self.files, self.main)

    def check(self, options: ModelOptions) -> None:
        """Every name that it declares must be supplied, and every option must reach it."""
        if self.is_pool:
            raise OptionError(
                f"{self.main} pools tables. Run it in a batch, with {option('pool')}."
            )
        if not self.declared["parameters"]:
            raise OptionError(f"{self.main} declares no parameters, so there is nothing to fit.")
        offered = [*OFFERED]
        if self.is_joint != isinstance(options, JointOptions):
            raise OptionError(
                f"{self.main} is for {'two-way' if self.is_joint else 'one-way'} tables. A two-way "
                "table takes `binstan joint`, with the program of `binstan eject joint`."
            )
        if self.is_joint:
            offered = _declares("joint")["inputs"]
        elif self.is_curve:
            offered = _declares("curve")["inputs"]
            self._require_current_curve()
        elif not options.formula:
            offered = offered[: offered.index("P")]
        elif self.has_latent:
            offered += _declares("bracket", "starters")["inputs"]
        for name in sorted(options.data.keys() - set(self.inputs)):
            raise OptionError(
                f"{option('data')} gives {name!r}, which {self.main} does not declare."
                f"{did_you_mean(name, self.inputs)} Declare it in the data block, or leave it out."
            )
        for name in sorted(set(self.inputs) - {*offered, *options.data}):
            raise OptionError(
                f"{self.main} declares the data {name!r}, which binstan does not supply."
                f"{did_you_mean(name, offered)} Give it with {option('data')}. "
                f"binstan has {', '.join(offered)}."
            )
        given = options.model_dump(include=set(ModelOptions.model_fields), exclude_defaults=True)
        refused = {"family", "flexible", "components", "priors", "fix", "spread"}
        refused |= (
            {"formula"} if self.is_curve else {"kind", "trials", "minimum", "independent", "like"}
        )
        for name in sorted(given.keys() & refused):
            raise OptionError(
                f"{option(name)} does not reach your own Stan program. Leave it out, and write "
                "what you want in the program."
            )
        for name, needed in NEEDS.items():
            if name in given and not self.is_curve and needed not in self.inputs:
                raise OptionError(
                    f"{option(name)} reaches a program through the data {needed!r}, which "
                    f"{self.main} does not declare. Declare and use it, or leave out the option."
                )

    def _require_current_curve(self) -> None:
        written = {*self.declared["transformed parameters"], *self.declared["generated quantities"]}
        if "borrowed" not in self.inputs:
            raise OptionError(
                f"{self.main} is a copy of an earlier release's curve model. Write the current one "
                "with `binstan eject curve --out NEW.stan`, and make your edits there."
            )
        for name in sorted({"mass", "log_p", "log_slope", "lprior"} - written):
            raise OptionError(
                f"binstan reads the variable {name!r} of a curve model, which {self.main} lacks. "
                "Restore it from `binstan eject curve --out NEW.stan`."
            )
        for name in sorted({"tilt", "recorded", "log_prior"} & set(self.added)):
            raise OptionError(
                f"binstan has its own use for the name {name!r} in {self.main}. Rename it."
            )


def _declares(name: str, folder: str = "models") -> dict[str, list[str]]:
    sources = engine.read_sources(engine.STAN_DIR / folder / f"{name}.stan")
    return engine.declared(sources, f"{name}.stan")


def table_data(bins: Bins, source: Source, method: Method) -> dict[str, Any]:
    if method == "mle" and "use_prior" not in source.inputs:
        raise OptionError(
            f"{option('method', 'mle')} must switch off the priors in {source.main}. Declare `int "
            "use_prior;` as data and put them under `if (use_prior)`, or use the method map."
        )
    moments, (lo, hi) = without_zeros(bins).moments, bins.stan_bounds()
    last = np.where(hi == np.inf, -1, hi)[:-1]
    if "first" in source.inputs and max(lo[:-1].max(), last.max()) > LARGEST_INTEGER:
        raise InputError(f"Stan's integers end at {LARGEST_INTEGER:,}. Use `lo` and `hi`.")
    return {
        "K": len(bins),
        "counts": bins.counts,
        "lo": lo[:-1],
        "hi": hi[:-1],
        "first": lo[:-1].clip(0, LARGEST_INTEGER).astype(int),
        "last": last.clip(-1, LARGEST_INTEGER).astype(int),
        "lower_limit": lo[-1],
        "upper_limit": hi[-1],
        "use_prior": int(method != "mle"),
        "center": moments.center,
        "spread": moments.spread,
        "log_center": moments.log_center,
        "log_spread": moments.log_spread,
        "L": len(LEVELS),
        "levels": LEVELS,
    }


@np.errstate(all="ignore")
def grid_of(bins: Bins) -> Array:
    """Values at which a CDF is wanted: close together where the table is, and out to far tails."""
    rest = without_zeros(bins)
    moments, (lower, upper) = rest.moments, rest.closed_bounds
    if not rest.is_partition or len(rest) > 40:
        order = np.argsort(lower + upper)
        at = np.searchsorted(rest.counts[order].cumsum() / rest.n, LEVELS[::4]).clip(
            0, len(rest) - 1
        )
        lower, upper = lower[order[at]], upper[order[at]]
    edges = np.unique([*lower, *upper])
    steps = max(2, 80 // len(edges))
    inside = np.interp(
        np.linspace(0, len(edges) - 1, steps * (len(edges) - 1) + 1), range(len(edges)), edges
    )
    z = np.sinh(np.linspace(-1, 1, 81) * np.arcsinh(12 / 2)) * 2
    on_line = moments.center + moments.spread * z
    on_logs = np.exp(moments.log_center + moments.log_spread * z)
    beyond = on_line[-1] + moments.spread * 10 ** np.arange(0, 12, 0.5)
    is_positive = edges[0] >= 0 or (rest.lower.min() == -np.inf and edges[1] > 0)
    values = np.concatenate([inside, on_line, on_logs if is_positive else -beyond, beyond, [0]])
    if bins.discrete:
        values = np.append(np.floor(values), moments.center // 1 + np.arange(-60, 61))
        first, last = (bounds[-1] for bounds in bins.stan_bounds())
        values = np.append(values, np.append(edges - 0.5, first - 1))
        return np.unique(values.clip(max(first - 1, 0), min(last, LARGEST_INTEGER - 1)))
    just_under = np.nextafter(bins.atoms, -np.inf) - 1e-300
    ends = [x for x in (bins.start, bins.end) if np.isfinite(x)]
    return np.unique([*values.clip(bins.start, bins.end), *ends, *bins.atoms, *just_under])
