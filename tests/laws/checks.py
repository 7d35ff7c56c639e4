"""The laws that every fit obeys. Each takes a trial, and yields a sentence for each breach."""

import html
import io
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from laws.cases import INF, Case, random_population, round_edges, sampled
from laws.models import Subject
from scipy import stats

LARGE = 10_000
Z = 5  # standard errors: in a million comparisons, chance alone passes it less than once
LEVELS = (0.1, 0.5, 0.9)


@dataclass
class Trial:
    model: Subject
    case: Case

    @cached_property
    def fit(self):
        return self.model.fit(self.case)

    @cached_property
    def answers(self):
        return answers_of(self.fit)

    @property
    def is_ok(self):
        """Only the status `ok` is a promise. The law of calibration says that it is the rule."""
        return self.fit.status == "ok"


def answers_of(fit):
    return {"mean": fit.mean()} | {f"q{p}": fit.quantile(p) for p in LEVELS}


def share_noise(p, n):
    """How far a sample's share may lie from the population's, also where it is 0 or 1."""
    return Z * np.sqrt(p * (1 - p) / n) + Z**2 / n


def bounds(trial):
    """1. Answers lie within what the bins allow; where each row is one value, that is one point."""
    case, fit = trial.case, trial.fit
    if not trial.is_ok:
        return
    least = -INF if case.lower[0] < 0 or case.family == "normal" else 0
    for name, found in trial.answers.items():
        if found.lower < least:
            yield f"the interval of the {name} starts at {found.lower}, which no value can be"
    for edge in case.lower[1:][[0, -1]] if len(case.counts) > 1 else ():
        if not 0 <= (share := fit.share_below(edge)).lower <= share.upper <= 1 + 1e-9:
            yield f"the share under {edge} is {share}"
    if case.n >= LARGE:
        yield from _bounds_of_large_table(trial)


def _bounds_of_large_table(trial):
    case, is_held = trial.case, trial.case.counts > 0
    lower, upper, shares = (
        case.lower[is_held],
        case.greatest[is_held],
        case.counts[is_held] / case.n,
    )
    mean, noise = trial.answers["mean"].estimate, Z * _sd_of_edges(case) / np.sqrt(case.n)
    if not shares @ lower - noise <= mean <= shares @ upper + noise:
        yield f"the mean is {mean}, outside {shares @ lower} to {shares @ upper}"
    for p in LEVELS:
        levels = p + share_noise(p, case.n) * np.array([-1, 1])
        first, last = np.searchsorted(shares.cumsum(), levels)
        if not lower[first] <= (found := trial.answers[f"q{p}"].estimate) <= upper[last]:
            yield f"the quantile {p} is {found}, outside {lower[first]} to {upper[last]}"
    for edge in lower[1::3]:
        below = shares @ (lower < edge)
        found = trial.fit.share_below(edge).estimate
        if abs(found - below) > share_noise(below, case.n):
            yield f"the share under {edge} is {found}, but the table's is {below}"


def _sd_of_edges(case):
    ends = np.concatenate([case.lower, case.greatest])
    weights = np.tile(case.counts + 1, 2)[np.isfinite(ends)]
    return np.sqrt(np.cov(ends[np.isfinite(ends)], aweights=weights, ddof=0))


def one_distribution(trial):
    """2. The summary, the quantities, new bins and new values are views of the same draws."""
    case, fit = trial.case, trial.fit
    if not trial.is_ok:
        return
    median = trial.answers["q0.5"]
    if not trial.model.in_groups and fit.summary().loc["median", "estimate"] != median.estimate:
        yield "the summary's median is not the quantile 0.5"
    # In each draw, the median is under a value just if over half of the values are.
    edge = case.lower[len(case.lower) // 2]
    below = fit.share_below(edge).draws.ravel()
    if ((median.draws.ravel() < edge) != (below > 0.5))[abs(below - 0.5) > 1e-3].any():
        yield f"the median and the share under {edge} are of different draws"
    if trial.model.in_groups:
        values = fit.predict_values({"half": ["a", "b"]})[:, 0]
        below = fit.predict_draws({"half": "a"}, f"share_below_{edge:.12g}", share_below=edge)
    else:
        values = fit.predict()
        yield from _new_bins(trial)
    if abs((values < edge).mean() - below.mean()) > share_noise(below.mean(), len(values)):
        yield f"{(values < edge).mean()} of new values are under {edge}, for {below.mean()}"


def _new_bins(trial):
    case, starts = trial.case, np.unique(trial.case.lower, return_index=True)[1]
    own = np.add.reduceat(case.counts, starts)
    found = trial.fit.rebin([-INF, *case.lower[starts][1:], INF])["estimate"].to_numpy()
    if (abs(found - own) > case.n * share_noise(own / case.n, case.n)).any():
        yield f"the table's own bins get the counts {found.round(1)}"
    # The estimates are medians, so only the draws add up exactly.
    edge, inside = case.lower[starts][-1], case.lower[starts][-1] - case.spread / 7
    parts = trial.fit.share_below(inside) + trial.fit.share_above(inside)
    if (parts.draws > 1 + 1e-6).any() or trial.fit.share_below(inside) > trial.fit.share_below(
        edge
    ) + 1e-9:
        yield f"the shares on either side of {inside} do not add up"


def same_pictures(trial):
    """2, for the slow views: the plot of the distribution function, and the report."""
    fit = trial.fit
    if trial.model.in_groups or not trial.is_ok:
        return
    figure = fit.plot("cdf")
    x, y = figure.axes[0].lines[0].get_data()
    figure.savefig(io.BytesIO())
    plt.close(figure)
    for k in np.linspace(0, len(x) - 1, 7).astype(int):
        above = np.sort(fit.share_above(x[k]).draws.ravel())
        # The line is the median of 400 of the draws.
        low, high = np.quantile(1 - above, 0.5 + Z * 0.5 / 20 * np.array([-1, 1]))
        if not low - 1e-6 <= y[k] <= high + 1e-6:
            yield f"the plot has {y[k]} up to {x[k]}, and the draws {low} to {high}"
    with tempfile.TemporaryDirectory() as folder:
        page = html.unescape(fit.report(Path(folder, "report.html")).read_text())
    for found in (fit.mean(), fit.median()):
        if np.isfinite(found.estimate) and found.shown(found.estimate) not in page:
            yield f"the report lacks the {found}"


def differences(trial, other, change, part, unit=1.0, room=0.0):
    """Where another fit's estimates move by over this part of the interval, or its width doubles.

    `room` is what the change itself may move an answer by.
    """
    if other.status != "ok":
        yield f"{change} makes the status {other.status}"
        return
    for name, found in answers_of(other).items():
        first = trial.answers[name]
        if INF in (first.upper, found.upper):  # a mean that may be infinite has no width
            continue
        widths = first.upper - first.lower, (found.upper - found.lower) / unit
        is_whole = trial.case.whole_labels and name != "mean"  # a quantile of counts moves by ones
        slack = room + 1e-9 * trial.case.spread + is_whole
        has_moved = abs(found.estimate / unit - first.estimate) > part * max(widths) + slack
        if has_moved or max(widths) > 2 * (min(widths) + slack):
            yield f"{change} turns {first} into {found}"


def continuity(trial):
    """3. A change of one answer in 4,000, an empty bin or a vague figure changes little."""
    case, model = trial.case, trial.model
    if not trial.is_ok:
        return
    few, changed = case.n // 4000, {}
    if few and len(case.counts) > 1:
        fullest = case.counts.argmax()
        neighbour = fullest - 1 if fullest else 1
        counts = case.counts.copy()
        counts[[fullest, neighbour]] += [-few, few]
        changed["moving one answer in 4,000"] = replace(case, counts=counts)
    if case.lower[0] == 0 < case.upper[0] and not case.whole_labels:
        changed["an empty bin"] = case.with_row(-INF, 0, 0)
        if few and not model.forms:
            changed["one loss in 4,000"] = case.with_row(-INF, 0, few)
    elif case.lower[-1] < case.upper[-1] < INF:
        changed["an empty bin"] = case.with_row(case.upper[-1], INF, 0)
    for change, other in changed.items():
        fit = model.fit(other)
        if model.forms and fit.status == "misfit":  # a large table shows any change of shape
            continue
        yield from differences(trial, fit, change, 0.25, room=0.01 * case.spread)
    mean = trial.answers["mean"]
    if model.takes_figures and mean.upper < INF:
        vague = 30 * max(mean.upper - mean.lower, case.spread)
        fit = model.fit(case, mean=mean.estimate, mean_se=vague)
        yield from differences(trial, fit, "a vague mean", 0.25, room=0.01 * case.spread)


def invariance(trial):
    """4. Units, the order of rows, the labels' spelling and the seed do not matter.

    With 500 effective draws, a seed moves the difference of two medians by 0.08 of their sd, and a
    90% interval is 3.3 sds wide. So 0.15 of it is six standard errors.
    """
    case, model = trial.case, trial.model
    if not trial.is_ok:
        return
    yield from differences(trial, model.fit(case, seed=2), "another seed", 0.15)
    reversed_rows = model.fit(case, order=slice(None, None, -1))
    yield from differences(trial, reversed_rows, "another order of rows", 0.15)
    spelling = "dashes" if case.spelling == "words" else "words"
    if case.form not in ("zeros", "cap"):  # "0" may stand beside "0 - 10", not "0 to under 10"
        respelt = model.fit(replace(case, spelling=spelling))
        yield from differences(trial, respelt, "another spelling", 0.15)
    if not case.whole_labels:
        unit = (0.001, 2.54, 100)[case.seed % 3]
        scaled = replace(case, lower=unit * case.lower, upper=unit * case.upper)
        yield from differences(trial, model.fit(scaled), f"a unit of 1/{unit}", 0.15, unit)


def convergence(model, seed):
    """5. With up to 10 million answers in 40 bins, errors are under 2% of the true spread."""
    rng, family = np.random.default_rng(seed), model.families[seed % len(model.families)]
    population = random_population(family, rng)
    if family == "pareto":  # at a smaller index, the sample's own mean hardly converges
        population = stats.pareto(rng.uniform(2, 3.5), scale=population.kwds["scale"])
    top = population.ppf(0.9999)
    if is_count := family in ("poisson", "negbin"):
        edges = np.unique([*np.geomspace(1, top + 2, 39).round(), 0, INF])
    else:
        edges = round_edges(population, 36, rng)
        far = [float(f"{x:.3g}") for x in population.isf([3e-3, 1e-3, 3e-4, 1e-4])]
        edges = np.unique([*edges, *far])
    n = min(10**7, model.most_answers)
    case = sampled(seed, family, population, edges, n, rng, whole_labels=is_count)
    fit, spread = model.fit(case), max(np.ptp(population.ppf([0.1, 0.9])), population.mean() / 10)
    for name, truth in truths(case).items():
        found, is_whole = answers_of(fit)[name], is_count and name != "mean"
        allowed = max(0.02 * spread, is_whole and found.lower <= truth <= found.upper)
        if fit.status == "ok" and abs(found.estimate - truth) > allowed:
            yield f"{found} is not the true {truth}, for {case}"
    if fit.status != "ok" and not model.forms:
        yield f"the status is {fit.status}, for {case}"


def truths(case):
    population = case.population
    return {"mean": population.mean()} | {f"q{p}": population.ppf(p) for p in LEVELS}


def is_plain(case):
    """Whether a table has a known population, and enough bins and answers to show its shape."""
    return case.population is not None and (case.counts >= 5).sum() >= 4


def coverage(trial):
    """6. For each answer, whether its interval holds the truth."""
    found = trial.answers
    return {k: found[k].lower <= x <= found[k].upper for k, x in truths(trial.case).items()}
