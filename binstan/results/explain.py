"""A table's fit in plain sentences."""

from typing import TYPE_CHECKING

import numpy as np

from binstan.arrays import Array
from binstan.families import FAMILIES, Bins, Prior
from binstan.options import FitOptions
from binstan.results.checks import NO_PARTITION
from binstan.results.estimates import percent

if TYPE_CHECKING:
    from binstan.results.fit import Fit

INF = np.inf


def belief(belief: Prior | float) -> str:
    return f"~ {belief}" if isinstance(belief, Prior) else f"= {belief:.10g}"


def truncation(options: FitOptions, constant: str | None) -> str:
    """--minimum and --trials truncate every family but the one whose constant they are."""
    below = [options.truncate_below, None if constant == "minimum" else options.minimum]
    above = [options.truncate_above, None if constant == "trials" else options.trials]
    said = [
        f"{side} {tightest(given):,.10g}"
        for side, tightest, limits in [("below", max, below), ("above", min, above)]
        if (given := [limit for limit in limits if limit is not None])
    ]
    return f", truncated {' and '.join(said)}" if said else ""


def title(families: dict[str, float], flexible: bool, bins: Bins, options: FitOptions) -> str:
    listed = ", ".join(f"{name} {percent(weight)}" for name, weight in families.items())
    only = next(iter(families)) if len(families) == 1 else None
    if flexible:
        model = f"Flexible model on a {only} base" if only else f"Flexible model on {listed}"
    elif options.family is None:
        model = f"Average of families: {listed}"
    else:
        model = f"{str(only).capitalize()} family"
    kind = "" if options.family else "; counts" if bins.discrete else "; continuous values"
    return model + truncation(options, FAMILIES[only].constant if only else None) + kind


def remarks(fit: "Fit") -> list[str]:
    posterior, options = fit.posterior, fit.options
    notes = []
    if not fit.has_check:
        notes.append(NO_PARTITION)
    elif fit.misfit or not posterior.flexible:
        subject = "The model" if posterior.flexible or not options.family else None
        notes.append(fit.check().sentence(subject or f"The {posterior.models[0].family.name}"))
        if fit.misfit and not posterior.flexible and fit.bins.is_partition:
            notes.append(
                "Its intervals are too narrow; without --family the fit follows the table."
            )
    if (
        options.family is None
        and not posterior.flexible
        and fit.bins.exact.any() | fit.bins.overlap
    ):
        notes.append(
            "Raw values and overlapping ranges have no bins for the flexible model to follow, so "
            "this is a weighted average of families."
        )
    if options.family is None and not (options.discrete or options.continuous):
        taken, other = ("counts", "continuous") if fit.bins.discrete else ("continuous", "discrete")
        notes.append(f"The values were taken as {taken}; --{other} overrides that.")
    if fit.table.mean is not None:
        notes.append(f"The mean was given as {fit.table.mean:,.10g}.")
    if fit.table.bin_means is not None:
        notes.append("The means inside bins were given.")
    return [*notes, *fit.open_bin_notes]


def _is_open(bins: Bins) -> Array:
    return (np.isinf(bins.lower) | np.isinf(bins.upper)) & (bins.counts > 0)


def open_bins(bins: Bins) -> list[tuple[str, float, float]]:
    """Label and bounds of the occupied bins that have no end."""
    return [(bins.labels[k], bins.lower[k], bins.upper[k]) for k in np.flatnonzero(_is_open(bins))]


def open_count_share(bins: Bins) -> float:
    return float(bins.counts[_is_open(bins)].sum() / bins.n)


def open_share(fit: "Fit") -> float:
    """The part of the mean that comes from the open top bin; zero where there is none."""
    tops = [low for _, low, high in open_bins(fit.bins) if high == INF]
    if not tops or fit.bins.start == -INF:
        return 0.0
    shares = fit.posterior.distributions.each(lambda d: 1 - d.moment(1, -INF, tops[-1]) / d.mean)
    return float(np.median(np.nan_to_num(shares, nan=1.0)))


def open_counts(bins: Bins) -> str:
    labels = [repr(label) for label, _, _ in open_bins(bins)]
    if not labels:
        return ""
    share = percent(open_count_share(bins))
    where = " and ".join(labels) if len(labels) < 4 else f"{len(labels):,} open bins"
    return f"{share} of the counts lie in {where}, where only the model places them."


def open_bin_notes(fit: "Fit") -> dict[str, list[str]]:
    """Each note, with the quantities that it concerns: those that lie in or lean on an open bin."""
    options, notes = fit.options, {}
    quantiles = {"median", *(f"q{p:.12g}" for p in options.quantile)}
    reach = {f"share_below_{x:.12g}": (x, x) for x in options.share_below}
    reach |= {f"share_above_{x:.12g}": (x, x) for x in options.share_above}
    for prefix, ranges in [("layer", options.layer), ("mean_between", options.mean_between)]:
        reach |= {f"{prefix}_{a:.12g}_{b:.12g}": (a, b) for a, b in ranges}
    levels = {f"tvar_{p:.12g}": 1 - p for p in options.tvar}
    levels |= {f"top_share_{share:.12g}": share for share in options.top_share}
    for label, low, high in open_bins(fit.bins):
        inside = [
            name
            for name, (draws, _) in fit.quantity_draws.items()
            if name in quantiles and ((draws > low) & (draws < high)).mean() > 0.25
        ]
        inside += [name for name, (a, b) in reach.items() if b > low and a < high]
        if high == INF:
            held = fit.bins.counts[fit.bins.lower >= low].sum() / fit.bins.n
            inside += [name for name, level in levels.items() if held > level / 4]
        if inside:
            note = (
                f"The open bin {label!r} holds all or much of what decides the "
                f"{', '.join(inside)}: the table does not show it, so it rests on the model."
            )
            notes[note] = inside
    known = fit.table.mean is not None or fit.table.bin_means is not None
    if not known and (share := open_share(fit)) > 1 / 3:
        note = (
            f"{percent(share)} of the mean comes from the open bin {open_bins(fit.bins)[-1][0]!r}, "
            f"so the mean, sd and inequality rest {'mostly' if share > 0.5 else 'heavily'} on how "
            "the model extends the tail. A published mean (--mean) would pin it down."
        )
        notes[note] = ["mean", "sd", "gini", "theil"]
    return notes
