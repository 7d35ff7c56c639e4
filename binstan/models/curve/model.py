"""The curve model on one table."""

import dataclasses
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from binstan import engine
from binstan.common.arrays import Array, Draws, thinned
from binstan.common.errors import InputError
from binstan.common.notes import Note
from binstan.common.options import Method, ModelOptions
from binstan.common.spelling import option
from binstan.common.text import percent
from binstan.distributions import Distribution
from binstan.models.base import Description, Input, Model, partition_of
from binstan.models.curve import prior
from binstan.models.curve.borrowed import Frame, PooledShares
from binstan.models.curve.evidence import Evidence, no_evidence
from binstan.models.curve.heaps import Heaps
from binstan.models.curve.known import Known, as_evidence
from binstan.models.curve.pieces import TIES, CellLayout, Pieces
from binstan.models.curve.stan_input import stan_input
from binstan.models.curve.support import support_of
from binstan.models.readings import Reading, is_cut_at_zero, sole_reading
from binstan.models.support import too_few_bins, truncation
from binstan.tables import Table
from binstan.tables.bins import Bins

NOBODY = 1e-18  # a smaller share only keeps a logarithm finite


class Setup(NamedTuple):
    """What a model needs to be run, and a saved one lacks."""

    layout: CellLayout
    known: Known
    data: dict[str, Any]
    starts: dict[str, Array]
    evidence: Evidence | None = None
    pooled: PooledShares | None = None  # which the cells' shares are to have


@dataclass(eq=False)
class CurveModel(Model):
    """Its draws are each cell's `share` and each piece's `part` of its cell."""

    bins: Bins
    pieces: Pieces
    options: ModelOptions
    facts: dict[str, Any]  # what the result says of the model; saved with it
    setup: Setup | None = None
    name = "curve"

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls,
        table: Table,
        options: ModelOptions,
        family: Distribution | None = None,
        learned: prior.Constants | None = None,
        reading: Reading | None = None,
    ) -> Self:
        """Without the figures that need a reference; see `with_figures`.

        `family` is the named one at its estimates, which then supplies the mean curve.
        """
        learned, lent = learned or prior.constants(), table.borrowed
        if "frame" in lent:
            support = Frame.from_dict(lent["frame"]).support(as_evidence(table), options)
        else:
            reading = reading or sole_reading(table, options)
            support = support_of(as_evidence(table), options, reading)
        known, is_fine = Known.of(table, support, options), table.bin_means is not None
        pooled = PooledShares.from_dict(lent["shares"]) if "shares" in lent else None
        cells = support, known.rows, known.is_pile
        layout = CellLayout.of(*cells, fine=is_fine and not pooled, keeps_empty=bool(pooled))
        if pooled:
            is_sole = known.bears_on_shares
            layout = layout.with_borrowed(pooled.counts(known.rows.n, is_sole), pooled.bulk)
            pooled = None if is_sole else pooled
        group = prior.group_of(layout)
        shape = prior.Shape.of(group, support.kind, learned)
        if "shape" in lent:
            shape = shape.lent(**lent["shape"])
        if len(shape.heaping):
            heaps = Heaps.of(table, support.bins, layout.knots, support.low, support.high)
            heaps = heaps.of_incomes(support.bins) if group == "income" else heaps
            layout = replace(layout, heaps=heaps)
        shape = shape.around(family, layout) if family else shape
        slope = np.exp(prior.Level.of(layout, shape, learned).mean)
        pieces = layout.pieces(slope, group == "bounded")
        if table.known:  # a figure may lie between two exact values
            pieces = replace(pieces, points=np.empty(0))
        quantiles = [figure.value for figure in table.known if figure.quantity.level]
        data, starts = stan_input(layout, pieces, shape, learned, quantiles)
        held = known.rows.taken(np.flatnonzero((known.rows.counts > 0) & ~known.is_pile))
        edges = np.append(held.lower, held.upper).clip(*pieces.bounds[[0, -1]])
        notes = [lent["note"]] if "note" in lent else []
        if support.low == 0 and is_cut_at_zero(table, options):
            notes.append(
                "The open bottom bin was taken to start at zero. If values can be negative, give "
                f"the least that they can be, with {option('truncate_below')}."
            )
        # A pool estimates the population's figure, and not that of the table's own few answers.
        given = {} if pooled else known.given
        facts = {
            "is_lent": shape.is_lent,
            "kind": support.kind,
            "group": group,
            "is_determined": lent.get("shows_spread") or _determines_curve(held, pieces),
            "follows_rows": bool(np.isin(edges, pieces.bounds).all() and not held.exact.any()),
            "is_of_bins": known.rows is support.bins,
            "given": given,
            "notes": [*notes, *known.notes],
            "conflicts": [],
        }
        setup = Setup(layout, known, data | no_evidence(pieces), starts, pooled=pooled)
        return cls(support.bins, pieces, options, facts, setup)

    @property
    def has_figures(self) -> bool:
        known = self._setup.known
        return bool(known.figures) or known.bin_means is not None

    @property
    def needs_reference(self) -> bool:
        """Whether some figure is only a tangent, which a better reference would move."""
        return bool(self._setup.evidence and not self._setup.evidence.is_exact)

    def with_figures(self, draws: Draws) -> Self:
        """The figures join the likelihood, about the distribution of an earlier fit's draws.

        A fit without them is their prediction, which shows those that conflict with the table.
        """
        (layout, known, _, _, earlier, _), mass = self._setup, self._mass(draws)
        # Far out, a plain mean is the one heaviest draw's, and so the answer would be the seed's.
        reference = np.minimum(mass.mean(0), np.quantile(mass, 0.99, axis=0))
        evidence = Evidence.of(known, layout, self.pieces, reference / reference.sum())
        facts = self.facts
        if not earlier and (known.has_sample or known.rows.overlap):
            odd = evidence.conflicts(draws["part"], mass, self.pieces, layout.counts)
            # Any mean inside its bin is possible, so only a fit that has one can miss it.
            facts = facts | {"conflicts": [x for x in odd if x in map(str, known.figures)]}
        sharp = {x.name: x.value for x in known.figures if x.se and str(x) in evidence.sharp}
        sharp = {} if self._setup.pooled else sharp
        facts = facts | {"given": facts["given"] | sharp}
        return replace(self, facts=facts, setup=self._setup._replace(evidence=evidence))

    def note_misses(self, draws: Draws) -> None:
        """Figures that are impossible only together are missed even by the fit that has them."""
        layout, evidence = self._setup.layout, self._setup.evidence
        if evidence and (len(evidence.labels) > 1 or self._setup.known.bin_means is not None):
            odd = evidence.conflicts(draws["part"], self._mass(draws), self.pieces, layout.counts)
            self.facts["conflicts"] = list(dict.fromkeys([*self.facts["conflicts"], *odd]))

    def task(self, method: Method) -> engine.Task:
        _, _, data, starts, evidence, _ = self._setup
        data = data | (evidence.stan_data() if evidence else {})
        if method == "mle" and (data["free_shares"] or not data["counts"][self._listed].all()):
            raise InputError(
                "The curve has no maximum-likelihood estimate where rows overlap, or a range "
                "between or beyond the bins is empty, or a figure is independent. Use "
                f"{option('method', 'map')}, or name a {option('family')}."
            )
        is_comparable = self.facts["follows_rows"] and self.facts["is_of_bins"]
        is_comparable &= not (evidence or data["borrowed"].any())
        return engine.Task(
            self._program(),
            data | {"use_prior": int(method != "mle")},
            starts,
            engine.Nuts(warmup=300, adapt_delta=0.95, metric="dense_e", digits=8),
            suits_nuts=self.facts["is_determined"],  # or it takes minutes to give back the prior
            suits_importance=not data["free_shares"],
            importance_draws=1000,
            funnel="roughness",
            at_peak={"at_peak": 1},
            kept=self._kept,
            log_prior_mass=float(np.log(_levels(data)[1].sum())) if is_comparable else None,
        )

    def distribution(self, draws: Draws) -> Distribution:
        mass = self._mass(draws)
        mass[mass < NOBODY] = 0
        return self.pieces.distribution(mass, draws["tilt"][0], draws.get("tail_index"))

    def smoothed(self, draws: Draws) -> Distribution:
        pieces = replace(self.pieces, points=np.empty(0))
        return pieces.distribution(self._mass(draws), draws["tilt"][0], draws.get("tail_index"))

    def log_probs(self, draws: Draws, bins: Bins) -> Array | None:
        """Of the values as the table records them, which an edit may set apart from the truth."""
        bounds, share = self.pieces.bounds, draws.get("recorded", draws["share"])
        lower, upper = (x.clip(bounds[0], bounds[-1]) for x in (bins.lower, bins.upper))
        first = np.searchsorted(bounds, lower, "right") - 1 - bins.is_atom
        first = first.clip(0, len(bounds) - 2)
        is_cell = (bounds[first] == lower) & (bounds[first + 1] == upper) & ~bins.exact
        log_p = np.log(share[:, first] / share.sum(1, keepdims=True))
        if not is_cell.all():
            others = bins.taken(np.flatnonzero(~is_cell)).half_open
            # A draw's random heaps would give an exact value no density, or a huge one.
            part = draws["part"].mean(0, keepdims=True) if bins.exact.any() else draws["part"]
            values = self.smoothed(draws | {"share": share, "part": part})
            log_p[:, ~is_cell] = values.log_prob(*others)
        return np.asarray(log_p)

    def partition(self, draws: Draws) -> Bins | None:
        """Of very many rows, the cells: inside those the curve does not follow the rows."""
        if self.bins.is_partition and not self.facts["follows_rows"]:
            return self.bins.cut_at(self.pieces.bounds[1:-1]).counting(self.bins)
        return partition_of(self.bins)

    def log_prior(self, draws: Draws) -> Array | None:
        return draws.get("log_prior")

    def prior_draws(self, rng: np.random.Generator, size: int) -> Draws | None:
        data = self._setup.data
        if data["borrowed"].any():
            return None
        data = data | {"counts": 0 * data["counts"], "free_shares": 0, "R": 0}
        data |= {"holds": data["holds"][:0], "row_counts": []}
        with engine.density(engine.builtin("curve"), data) as density:
            return self._kept(
                density.variables(prior_points(data, rng, size), int(rng.integers(2**31)))
            )

    def describe(self, draws: Draws, use_prior: bool = True) -> Description:
        facts, family = self.facts, self.options.family
        weights = {family or facts["kind"] or facts["group"]: 1.0}
        if not (family or facts["kind"]) and facts["group"] in prior.WITH_KINDS:
            weights = prior.resemblance(thinned(draws, 200)["log_slope"], facts["group"])
        shares = [f"{name} {percent(x)}" for name, x in weights.items() if x >= 0.05]
        measured = (
            f" over kinds: {', '.join(shares)}"
            if len(weights) > 1
            else f" of kind {next(iter(weights))}"
        )
        measured = f" around the {family}" if family else measured
        values = "counts" if self.bins.discrete else "continuous values"
        medians = [facts["given"][name] for name in ("median", "q0.5") if name in facts["given"]]
        conflicts = " and ".join(facts["conflicts"])
        return Description(
            f"Curve model{measured}{truncation(self.options)}; {values}",
            priors={
                "curve": f"~ near the shape of {'the ' + family if family else 'real populations'}"
            },
            notes=[Note("model", text) for text in [*self._choices(), *facts["notes"]]],
            weights=weights,
            undetermined="" if facts["is_determined"] else too_few_bins(),
            contradiction=conflicts
            and f"What was given conflicts with the table: {conflicts}. Check its units, and "
            f"that it is this table's. A figure from another source needs {option('independent')}.",
            given=dict.fromkeys(["median", "q0.5"] * len(medians), *medians[:1]) | facts["given"],
        )

    def state(self) -> dict[str, Any]:
        bins, pieces = dataclasses.asdict(self.bins), self.pieces.to_dict()
        return {"bins": bins, "pieces": pieces, "facts": self.facts}

    @classmethod
    def restored(cls, state: dict[str, Any], data: Input, options: ModelOptions) -> Self:
        bins, pieces = Bins.from_dict(state["bins"]), Pieces.from_dict(state["pieces"])
        return cls(bins, pieces, options, state["facts"])

    @property
    def _setup(self) -> Setup:
        if self.setup is None:
            raise InputError("A saved fit cannot be run as it is. Fit the table again.")
        return self.setup

    @property
    def _listed(self) -> Array:
        """The cells of the curve, and not the gaps beside them."""
        bounds, link = self.pieces.bounds, self.pieces.link
        return np.asarray((bounds[:-1] >= link.low) & (bounds[1:] <= link.high))

    def _program(self) -> engine.Program:
        return engine.builtin("curve")

    def _kept(self, output: Draws) -> Draws:
        mass, evidence = output["mass"] + 1e-300, self._setup.evidence
        if pooled := self._setup.pooled:
            mass = pooled.rescored(mass, self.pieces, at_peak=len(mass) == 1)
        share, tilt = (
            self.pieces.shares(mass),
            evidence.tilt if evidence else self.pieces.tilt(mass.mean(0)),
        )
        kept = {
            "share": share,
            "part": mass / share[:, self.pieces.cell],
            "tilt": np.broadcast_to(tilt, mass.shape),
            "log_slope": output["log_slope"],
            "log_prior": output["lprior"],
        }
        if "tail_index" in output and output["tail_index"].any():
            kept["tail_index"] = output["tail_index"]
        return kept

    def _mass(self, draws: Draws) -> Array:
        share = draws["share"] / draws["share"].sum(1, keepdims=True)
        return np.asarray(share[:, self.pieces.cell] * draws["part"])

    def _choices(self) -> list[str]:
        """What was decided for the user, and how to decide otherwise."""
        options, kind, texts = self.options, self.facts["kind"], []
        if not (options.family or options.discrete or options.continuous):
            taken, other = (
                ("counts", "continuous") if self.bins.discrete else ("continuous", "discrete")
            )
            texts.append(f"The values were taken as {taken}; {option(other, True)} overrides that.")
        if self.pieces.signed and self.bins.start == -np.inf and self.bins.upper.min() > 0:
            texts.append(
                "Nothing says that the values are positive, so the open bottom bin reaches under "
                f"zero. If they are, give {option('kind')} or {option('truncate_below', 0)}."
            )
        elif not (
            options.family or options.kind or self.pieces.signed or self.facts.get("is_lent")
        ):
            how = f"The table's words gave the kind {kind}"
            how = how if kind else "The prior allows for any kind of quantity"
            texts.append(f"{how}; {option('kind')} overrides that.")
        return texts


def _determines_curve(held: Bins, pieces: Pieces) -> bool:
    """Whether the occupied rows show a location and a spread, or are a tally that needs neither."""
    are_single = (held.upper - held.lower == held.discrete).all()
    is_tally = are_single and held.n >= TIES and (held.discrete or pieces.points.size)
    return bool(is_tally or (len(held) and held.determines(2)))


def _levels(data: dict[str, Any]) -> tuple[Array, Array]:
    return prior.Level(*(data[f"level_{name}"] for name in prior.Level._fields)).grid()


def prior_points(data: dict[str, Any], rng: np.random.Generator, size: int) -> Array:
    """Draws of the parameters' prior, on Stan's unconstrained scale."""
    odds = data["odds_sd"] * rng.standard_normal((size, len(data["odds_sd"])))
    levels, mass = _levels(data)
    anchor, level = (
        rng.normal(0, 2, size),
        rng.choice(levels - data["level_mean"], size, p=mass / mass.sum()),
    )
    return np.column_stack([anchor, level, rng.standard_normal((size, data["M"] + 3)), odds])
