"""A user's own program as a Model."""

import dataclasses
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from binstan import engine
from binstan.common.arrays import Array, Draws
from binstan.common.errors import InputError
from binstan.common.notes import Note
from binstan.common.options import Method, ModelOptions
from binstan.common.spelling import option
from binstan.distributions import Distribution, Histogram, Piecewise
from binstan.distributions.piecewise import normal_tilt
from binstan.models.base import Description, Input, Model, Variables, partition_of, table_of
from binstan.models.curve import CurveModel
from binstan.models.custom.data import LEVELS, Source, grid_of, table_data
from binstan.models.custom.formula_data import formula_data
from binstan.models.readings import Reading
from binstan.models.support import free_bins, truncation
from binstan.tables import Cells
from binstan.tables.bins import Bins

ROUNDING = 1e-12  # relative; more than a constraint loses to floating point


def own_model(
    data: Input, options: ModelOptions, source: Source, reading: Reading | None = None
) -> Model:
    table = table_of(data)
    if source.is_curve:
        model = EditedCurve.of(table, options, reading=reading)
        model.source, model.facts = (
            source,
            model.facts | {"program": source.main, "added": source.added},
        )
        return model
    for name in ("mean", "bin_means"):
        if getattr(table, name) is not None:
            raise InputError(
                f"{option(name)} does not reach your own Stan program. Give the figure with "
                f"{option('data')}, or start from the program of `binstan eject curve`."
            )
    discrete = options.discrete or "first" in source.inputs
    bins = free_bins(table, discrete, options, signed=not discrete)
    extra: dict[str, Any] = {}
    facts: dict[str, Any] = {
        "program": source.main,
        "parameters": source.declared["parameters"],
        "terms": [],
    }
    if "grid" in source.inputs:
        facts["grid"] = extra["grid"] = grid_of(bins)
        extra["G"] = len(extra["grid"])
    if isinstance(data, Cells):
        bins, facts["terms"], of_formula = formula_data(data.covariates, bins, options, source)
        extra |= of_formula
    if source.has_latent:  # the predictors' own model says nothing of the outcome
        facts["hidden"] = ["latent", "log_p_brackets"]
        facts["parameters"] = [name for name in facts["parameters"] if name != "latent"]
    return CustomModel(bins, options, facts, source, extra)


@dataclass(eq=False)
class CustomModel(Model):
    """Its draws are all the variables that the program writes."""

    bins: Bins
    options: ModelOptions
    facts: dict[str, Any]  # the program's name and parameters, its grid, and a formula's terms
    source: Source | None = None  # a saved run needs neither of these
    extra: dict[str, Any] = dataclasses.field(default_factory=dict)
    name = "custom"

    def task(self, method: Method) -> engine.Task:
        assert self.source
        offered = table_data(self.bins, self.source, method) | self.extra | self.options.data
        data = {name: offered[name] for name in self.source.inputs}
        return engine.Task(self.source.compiled(), data, nuts=engine.Nuts(1000, adapt_delta=0.9))

    def variables(self, draws: Draws) -> Variables:
        curves = self._curves(draws)
        scalars = {name: values for name, values in draws.items() if name not in curves}
        found = with_coordinates(scalars)
        if self._has_log_p(draws):
            found["log_p"] = scalars["log_p"], {"bin": self.bins.labels}
        if "b" in scalars and scalars["b"].shape[1:] == (len(self.facts["terms"]),):
            found["b"] = scalars["b"], {"term": self.facts["terms"]}
        return found

    def parameters(self, draws: Draws) -> Draws:
        read = ["log_p", *self.facts.get("hidden", [])]
        read += ["lprior"] * (self.log_prior(draws) is not None)
        return flattened({n: v for n, v in self.variables(draws).items() if n not in read})

    def distribution(self, draws: Draws) -> Distribution | None:
        curves = self._curves(draws)
        if "cdf" in curves:
            return self._from_cdf(draws["cdf"])
        if "quantiles" in curves:
            return self._from_quantiles(draws["quantiles"])
        return None

    def log_probs(self, draws: Draws, bins: Bins) -> Array | None:
        """The program's own `log_p` for the table's rows, and its distribution for other bins."""
        log_p = super().log_probs(draws, bins)
        if not self._has_log_p(draws):
            return log_p
        positions = self.bins.positions(bins.rows.clip(self.bins.rows.min(), self.bins.rows.max()))
        chosen = self.bins.taken(positions)
        is_row = (
            (chosen.rows == bins.rows) & (chosen.lower == bins.lower) & (chosen.upper == bins.upper)
        )
        if log_p is None:
            if not (is_row | np.isnan(bins.lower)).all():
                return None
            log_p = np.log((1 - np.exp(draws["log_p"]).sum(1, keepdims=True)).clip(1e-300))
        return np.where(is_row, draws["log_p"][:, positions], log_p)

    def partition(self, draws: Draws) -> Bins | None:
        """With `log_p` alone, whatever lies outside the table is one more, empty, bin."""
        if self.distribution({name: values[:1] for name, values in draws.items()}):
            return partition_of(self.bins)
        if not (self._has_log_p(draws) and self.bins.is_partition):
            return None
        if np.exp(draws["log_p"]).sum(1).min() > 1 - 1e-9:
            return self.bins
        rest = {"lower": np.nan, "upper": np.nan, "counts": 0, "rows": self.bins.rows.max() + 1}
        parts: dict[str, Any] = {n: np.append(getattr(self.bins, n), x) for n, x in rest.items()}
        return replace(self.bins, labels=(*self.bins.labels, "ranges not listed"), **parts)

    def log_prior(self, draws: Draws) -> Array | None:
        return draws["lprior"] if "lprior" in draws and draws["lprior"].ndim == 1 else None

    def prior_draws(self, rng: np.random.Generator, size: int) -> None:
        """Nothing says how to draw from a user's prior."""

    def describe(self, draws: Draws, use_prior: bool = True) -> Description:
        facts = self.facts
        size = sum(_free_values(draws[name]) for name in facts["parameters"] if name in draws)
        is_determined = self.bins.pooled().determines(size - max(len(facts["terms"]) - 1, 0))
        vague = (
            f"Too few bins hold counts to determine the program's {size} parameters: "
            "this result comes partly from its priors."
        )
        bare = (
            "The program gives no `cdf` at `grid` or `quantiles` at `levels`, so there are no "
            "quantities but its own."
        )
        return Description(
            f"Stan program {facts['program']}{truncation(self.options)}",
            notes=[] if facts["terms"] or self._curves(draws) else [Note("model", bare)],
            free_parameters=size,
            undetermined="" if is_determined else vague,
        )

    def state(self) -> dict[str, Any]:
        return {"bins": dataclasses.asdict(self.bins), "facts": self.facts}

    @classmethod
    def restored(cls, state: dict[str, Any], data: Input, options: ModelOptions) -> Self:
        return cls(Bins.from_dict(state["bins"]), options, state["facts"])

    @property
    def _grid(self) -> Array:
        return np.array(self.facts["grid"], float)

    def _curves(self, draws: Draws) -> list[str]:
        """Those that give the distribution. Of any other size, they are ordinary variables."""
        shapes = {"quantiles": LEVELS.shape}
        if "grid" in self.facts:
            shapes["cdf"] = self._grid.shape
        return [name for name in shapes if name in draws and draws[name].shape[1:] == shapes[name]]

    def _has_log_p(self, draws: Draws) -> bool:
        return "log_p" in draws and draws["log_p"].shape[1:] == (len(self.bins),)

    def _from_cdf(self, cdf: Array) -> Distribution:
        """Cut to the recordable range. What the grid leaves out is put at its ends."""
        grid, bins = self._grid, self.bins
        # Rounding error in a CDF near 1 would be mass at the far end of the grid.
        cdf = np.maximum.accumulate(np.where(cdf > 1 - 1e-14, 1, cdf.clip(0)), axis=1)
        is_cut = grid[0] <= bins.start and grid[0] not in bins.atoms
        first = cdf[:, :1] if is_cut else np.zeros((len(cdf), 1))
        last = cdf[:, -1:] if grid[-1] >= bins.end - 0.5 * bins.discrete else np.ones_like(first)
        reached = (np.hstack([first, cdf, last]) - first) / (last - first)
        if bins.discrete:
            edges = np.array([grid[0] - 1, *grid, grid[-1] + 1]) + 0.5
            return Histogram(edges, np.diff(reached), True)
        z = special.ndtri(reached.clip(1e-16, 1 - 1e-16))
        # The point just under a point mass stands for its lower side.
        grid = np.where(np.isin(np.roll(grid, -1), bins.atoms), np.roll(grid, -1), grid)
        nodes = np.broadcast_to(np.array([grid[0], *grid, grid[-1]]), z.shape)
        signed = bool((reached[:, 1:-1][:, grid < 0] > 0).any())
        return Piecewise(nodes, np.diff(reached), normal_tilt(z).clip(-8, 8), signed)

    def _from_quantiles(self, quantiles: Array) -> Distribution:
        mass = np.broadcast_to(np.diff(LEVELS), (len(quantiles), len(LEVELS) - 1))
        nodes, tilt = np.maximum.accumulate(quantiles, axis=1), normal_tilt(special.ndtri(LEVELS))
        curve = Piecewise(nodes, mass, tilt[None], bool((nodes < 0).any()))
        return curve.rounded() if self.bins.discrete else curve


@dataclass(eq=False)
class EditedCurve(CurveModel):
    """The program of `binstan eject curve`, edited or not. Variables that it adds are reported."""

    source: Source | None = None
    name = "edited curve"

    def task(self, method: Method) -> engine.Task:
        task = super().task(method)
        data = task.data | self.options.data
        return replace(task, data=data, log_prior_mass=None, suits_importance=False)

    def variables(self, draws: Draws) -> Variables:
        return with_coordinates({x: draws[x] for x in self.facts["added"] if x in draws})

    def parameters(self, draws: Draws) -> Draws:
        return flattened(self.variables(draws))

    def prior_draws(self, rng: np.random.Generator, size: int) -> None:
        """Nothing says how to draw from a user's prior."""

    def describe(self, draws: Draws, use_prior: bool = True) -> Description:
        title = f"Stan program {self.facts['program']}, a curve model"
        return replace(super().describe(draws, use_prior), title=title, priors={})

    def _program(self) -> engine.Program:
        assert self.source
        return self.source.compiled()

    def _kept(self, output: Draws) -> Draws:
        added = {name: output[name] for name in self.facts["added"] if name in output}
        return added | super()._kept(output) | {"recorded": np.exp(output["log_p"])}


def with_coordinates(draws: Draws) -> Variables:
    return {
        name: (x, {f"{name}_dim_{axis}": np.arange(n) for axis, n in enumerate(x.shape[1:])})
        for name, x in draws.items()
    }


def flattened(variables: Variables) -> Draws:
    """A row for each element, counted from 1 as in Stan, or named by its term."""
    found = {}
    for name, (values, coords) in variables.items():
        for index in np.ndindex(values.shape[1:]):
            place = [coords["term"][index[0]]] if "term" in coords else [str(i + 1) for i in index]
            found[f"{name}[{','.join(place)}]" if index else name] = values[:, *index]
    return found


def _free_values(draws: Array) -> int:
    """A simplex or a symmetric matrix has fewer than its entries: the rank of its draws."""
    flat = draws.reshape(len(draws), -1)
    if flat.shape[1] < 2 or not np.isfinite(flat).all():
        return flat.shape[1]
    relative = (flat - flat.mean(0)) / np.abs(flat).max(0).clip(1e-300)
    return int(np.linalg.matrix_rank(relative, ROUNDING * np.sqrt(flat.size)))
