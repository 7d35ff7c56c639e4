"""A two-way table as a Model: a curve for each margin, and stan/models/joint.stan between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import optimize

from binstan import engine
from binstan.common.arrays import Array, Draws
from binstan.common.errors import InputError, OptionError
from binstan.common.notes import Note
from binstan.common.options import Method, ModelOptions, validated
from binstan.common.spelling import option, renamed
from binstan.models.base import Description, Input, Model, Variables, table_of
from binstan.models.curve import CurveModel
from binstan.models.curve.knots import scores_of_ranks
from binstan.models.custom import Source
from binstan.models.custom.model import flattened, with_coordinates
from binstan.models.joint.pairs import Marginal, Pairs
from binstan.models.joint.ratio import BAND_SHARES
from binstan.models.joint.slices import COARSEST, Slices, polychoric, step_for
from binstan.models.support import free_bins, too_few_bins
from binstan.tables import Table
from binstan.tables.bins import Bins

DRAWS, SWEEPS, SMALLEST_GROUP = 600, 40, 500
TIE_CHANCE = 0.1  # that an end bin holds mostly zeros, or mostly values at a cap
MARGIN_OPTIONS = {"discrete", "continuous", "method", "seed", "timeout"}  # both curves take these


@dataclass(eq=False)
class JointModel(Model):
    """Its draws are joint.stan's results, and each curve's under the prefix x_ or y_."""

    table: Table
    curves: dict[str, CurveModel]
    options: ModelOptions
    added: list[str]  # the variables of a user's edit
    source: Source | None = None
    step: float = 0.0  # of the slices; by default it follows from the table
    name = "joint"

    def __post_init__(self) -> None:
        table, cross = self.table, self.table.cross
        assert cross
        self.margins = {"x": cross.x, "y": table}
        self.counts = cross.counts * table.sample_counts().sum() / cross.counts.sum()
        self.step = self.step or step_for(polychoric(self.counts))
        self.slices = {x: Slices.of(self.counts.sum(k), self.step) for x, k in [("x", 1), ("y", 0)]}
        labels = tuple(f"{x}; {y}" for x in cross.x.labels for y in table.labels)
        lower, upper = (np.tile(x, len(self.counts)) for x in (table.lower, table.upper))
        rows = np.arange(len(labels))
        self.bins = Bins(lower, upper, self.counts.ravel(), labels, rows, False, -np.inf, np.inf)

    def task(self, method: Method) -> engine.Task:
        if method == "mle":
            raise OptionError(f"A two-way table has no {option('method', 'mle')}. Use map.")
        (x, y), counts = self.slices.values(), self.counts
        data: dict[str, Any] = dict(
            zip("IJUV", [*counts.shape, len(x.bin), len(y.bin)], strict=True)
        )
        data |= x.stan_data("x", counts.sum(1)) | y.stan_data("y", counts.sum(0))
        data |= {"R": len(BAND_SHARES), "band_share": BAND_SHARES}
        data |= {f"{name}_tie_chance": _tie_chances(z) for name, z in self.margins.items()}
        kept = ["mass", "pile_weight", "log_p", "lprior", *self.added]
        return engine.Task(
            self.source.compiled() if self.source else engine.builtin("joint"),
            {**data, "counts": counts, "at_peak": 0, **self.options.data},
            {
                "rho": np.array([[2 * np.arctanh(polychoric(counts))]]),
                "log_degrees": np.array([[3.0]]),
                "waviness": np.array([[0.0], [3.0]]),  # near zero, lumps may pass for waves
            },
            engine.Nuts(warmup=200, metric="dense_e", digits=6),
            importance_draws=DRAWS,
            funnel="waviness",
            at_peak={"at_peak": 1},
            kept=lambda output: {name: output[name] for name in kept if name in output},
        )

    def with_margins(
        self, draws: Draws, margins: dict[str, Draws], rng: np.random.Generator
    ) -> Draws:
        """The curves' draws beside these, paired so that the errors of their places, and the
        lengths of their tails, go together as closely as x and y do."""
        found = draws | {
            f"{name}_{key}": x
            for name, of_margin in margins.items()
            for key, x in of_margin.items()
        }
        mass, (x, y) = (
            draws["mass"].mean(0),
            (of_margin.score for of_margin in self.slices.values()),
        )
        rho, (of_x, of_y) = np.clip(x @ mass @ y, -1, 1), (self._traits(found, z) for z in "xy")
        wanted = rho * of_x[:, :: 1 if rho > 0 else -1]
        wanted += np.sqrt(1 - rho**2) * rng.standard_normal(wanted.shape)
        blocks = np.array_split(np.arange(len(wanted)), -(-len(wanted) // DRAWS))
        order = np.concatenate(
            [k[optimize.linear_sum_assignment(-wanted[k] @ of_y[k].T)[1]] for k in blocks]
        )
        found |= {f"y_{key}": z[order] for key, z in margins["y"].items()}
        found["mass"] = draws["mass"].astype(np.float32)
        return {key: np.ascontiguousarray(z) for key, z in found.items()}  # as once they are saved

    def pairs(self, draws: Draws) -> Pairs:
        """The masses, scaled to each draw's own margins."""
        x, y, mass = self._margin(draws, "x"), self._margin(draws, "y"), draws["mass"] + 1e-30
        mass, a = mass.astype(float), np.ones(x.share.shape)
        for _ in range(SWEEPS):
            b = y.share / np.vecmat(a, mass)
            a = x.share / np.matvec(mass, b)
        return Pairs(x, y, mass * a[..., None] * b[:, None], draws.get("pile_weight"))

    def of_margin(self, draws: Draws, name: str) -> Draws:
        of_margin = {key for key in draws if key.startswith(f"{name}_")} - {*self.added}
        return {key[2:]: x for key, x in draws.items() if key in of_margin}

    def variables(self, draws: Draws) -> Variables:
        return with_coordinates({name: draws[name] for name in self.added if name in draws})

    def parameters(self, draws: Draws) -> Draws:
        return flattened(self.variables(draws))

    def log_probs(self, draws: Draws, bins: Bins) -> Array:
        return np.asarray(draws["log_p"].reshape(len(draws["log_p"]), -1)[:, bins.rows])

    def partition(self, draws: Draws) -> Bins:
        return self.bins

    def describe(self, draws: Draws, use_prior: bool = True) -> Description:
        described = {}
        for name, curve in self.curves.items():
            with renamed("kind", f"{name}_kind"):
                described[name] = curve.describe(self.of_margin(draws, name))
        x, y = (
            name if z.variable in ("", name) else f"{z.variable} ({name})"
            for name, z in self.margins.items()
        )
        notes = [
            Note("model", f"For {name}: {note.text}")
            for name, z in described.items()
            for note in z.notes
        ]
        x_bins, y_bins = (curve.bins for curve in self.curves.values())
        if x_bins.discrete and y_bins.discrete and x_bins.possible_values[0].min() == 0:
            notes.append(Note("model", "The ratio y / x is of the pairs whose x is not zero."))
        is_determined = all(not z.undetermined for z in described.values())
        return Description(
            f"Two-way model of {y} by {x}",
            notes=notes,
            undetermined="" if is_determined else too_few_bins(),
            contradiction=" ".join(filter(None, (z.contradiction for z in described.values()))),
            given={
                f"{name}_{key}": value
                for name, z in described.items()
                for key, value in z.given.items()
            },
        )

    def state(self) -> dict[str, Any]:
        curves = {name: x.state() for name, x in self.curves.items()}
        return {"curves": curves, "added": self.added, "step": self.step}

    @classmethod
    def restored(cls, state: dict[str, Any], data: Input, options: ModelOptions) -> Self:
        curves = {
            name: CurveModel.restored(x, data, options) for name, x in state["curves"].items()
        }
        return cls(
            table_of(data), curves, options, state["added"], step=state.get("step", COARSEST)
        )

    @cached_property
    def _edges(self) -> dict[str, Array]:
        """Between the table's bins, as each curve sees them."""
        found = {}
        for name, curve in self.curves.items():
            unlimited = validated(ModelOptions, {})
            bins = free_bins(self.margins[name], curve.bins.discrete, unlimited, True)
            if len(bins) != len(self.margins[name].counts):
                raise InputError(f"Some bins of {name} can hold no value. Leave them out.")
            found[name] = bins.half_open[1][np.argsort(bins.rows)][:-1]
        return found

    def _margin(self, draws: Draws, name: str) -> Marginal:
        values, sliced = (
            self.curves[name].distribution(self.of_margin(draws, name)),
            self.slices[name],
        )
        shares = np.diff(values.prob(-np.inf, self._edges[name]), prepend=0, append=1).clip(1e-12)
        size = max(self.table.counts.sum(), self.counts.sum(), SMALLEST_GROUP)
        return Marginal(values, shares[:, sliced.bin] * sliced.part, sliced.holds, float(size))

    def _traits(self, draws: Draws, name: str) -> Array:
        """Each draw's lowest values, place and highest values, as normal scores of their ranks."""
        margin = self._margin(draws, name)
        low, high = margin.values.quantile(np.array([0.002, 0.998])).T
        traits = np.column_stack([low, margin.share @ self.slices[name].score, high])
        return scores_of_ranks(traits)


def _tie_chances(margin: Table) -> Array:
    """Ties may hide in a lowest bin that reaches zero, and in a closed highest bin."""
    chances = np.zeros(len(margin.counts))
    chances[0] = TIE_CHANCE * (margin.lower[0] <= 0 < margin.upper[0])
    chances[-1] = TIE_CHANCE * np.isfinite(margin.upper[-1])
    return chances
