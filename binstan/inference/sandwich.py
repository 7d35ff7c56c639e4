"""Design-based uncertainty, for any model.

With weighted counts, a posterior is centred rightly but has the spread of a simple random sample.
Its draws are stretched about their mean until they have the spread that the survey's design gives
the estimate: Binder's (1983) sandwich, applied to draws as by Williams and Savitsky (2021).
"""

from collections.abc import Callable

import numpy as np

from binstan.common.arrays import Array, Draws, size_of, taken
from binstan.inference.run import Posterior
from binstan.models.base import Model
from binstan.models.coordinates import Coordinates, coordinates_of
from binstan.tables import Table
from binstan.tables.survey import Survey

STEP = 0.2  # in posterior sds, of the differences that give the scores
DRAWS_A_DIMENSION = 10  # with fewer, a covariance of the draws is mostly noise
NOISE = 0.3  # the prior's part of a variance is known to about this
FEW_DEGREES, LEAST_DEGREES = 20, 3
LONE = 0.9  # of what the data says in some direction
ROWS_AT_ONCE = 2000


@np.errstate(all="ignore")
def design_based(model: Model, posterior: Posterior, table: Table) -> Posterior:
    """The posterior under the table's survey design, if it has one."""
    (draws, optimum, run), survey = posterior, table.survey
    if survey is None:
        return posterior
    run.figures["design_degrees"] = survey.degrees
    coordinates = coordinates_of(model, draws)
    # Stretched draws would no longer meet known figures.
    if coordinates is None or table.known or table.mean is not None or table.bin_means is not None:
        run.notes.append("The survey's design enters only through the effective sample size.")
        return posterior
    points = coordinates.of(draws)
    centred = points - points.mean(0)
    is_nested = coordinates.model_clusters(survey)
    size = points.shape[1]
    if is_nested or size * DRAWS_A_DIMENSION > len(points):
        size -= len(coordinates.groups)  # which then only follow the coefficients
    # Coordinates in which the posterior is a standard normal, and what a step in each does.
    white = np.linalg.qr(centred[:, :size])[0] * np.sqrt(len(points) - 1)
    steps = white.T @ centred / (len(points) - 1)

    scores = _derivatives(model, coordinates, draws, points.mean(0), steps)[0]
    turn = np.linalg.eigh((scores.T * model.bins.counts) @ scores)[1]
    white, steps = white @ turn, turn.T @ steps
    scores, bends = _derivatives(model, coordinates, draws, points.mean(0), steps)
    # Across a curved ridge the draws spread more than the likelihood's bend implies. The design
    # must scale that spread, and not count it again.
    scores /= np.sqrt(bends.clip(1))
    totals = np.zeros((len(table.counts), size))
    totals[model.bins.rows] = model.bins.counts[:, None] * scores
    # The variance of a Student t, since the design's own is estimated from its clusters.
    is_lone = _rests_on_one_cluster(survey, model, scores)
    degrees = max(survey.degrees - is_lone * (len(coordinates.names) - 2), LEAST_DEGREES)
    variance = survey.variance(totals) * degrees / (degrees - 2)
    if is_lone:
        run.notes.append(
            "Some estimate rests on a single cluster, so the design cannot show its variance. No "
            f"interval is narrower than the model's own. They have {degrees} degrees of freedom."
        )
    if is_nested or is_lone:  # the varying terms model the clusters already, or nothing can
        variance = _mapped(variance, lambda values: values.clip(1))
    else:
        # Where the prior says more than the data, a sandwich would be too sure.
        rest = np.eye(size) - (scores.T * model.bins.counts) @ scores
        variance += _mapped(rest, lambda values: values * (values / NOISE).clip(0, 1))
    stretch = _mapped(variance, lambda values: np.sqrt(values.clip(0))) - np.eye(size)
    run.notes.append(_note(survey, size < points.shape[1]))
    return Posterior(coordinates.moved(draws, points + white @ stretch @ steps), optimum, run)


def _rests_on_one_cluster(survey: Survey, model: Model, scores: Array) -> bool:
    """Such a cluster's scores sum to zero, which would pass for no variance."""
    if survey.cluster is None or model.name != "regression":
        return False
    parts = np.zeros((survey.row.max() + 1, scores.shape[1]))
    is_listed = model.bins.rows < len(parts)
    parts[model.bins.rows[is_listed]] = (np.sqrt(model.bins.counts)[:, None] * scores)[is_listed]
    parts = parts[survey.row] * np.sqrt(survey.share)[:, None]
    # The prior's part keeps out the directions of which the data says nothing.
    whitened = parts @ _mapped(parts.T @ parts, lambda values: values.clip(NOISE) ** -0.5)
    clusters = np.split(
        whitened[np.argsort(survey.cluster)], np.bincount(survey.cluster).cumsum()[:-1]
    )
    return any(
        np.linalg.norm(cluster, 2) ** 2 > LONE for cluster in clusters if (cluster**2).sum() > LONE
    )


def _derivatives(
    model: Model, coordinates: Coordinates, draws: Draws, centre: Array, steps: Array
) -> tuple[Array, Array]:
    """Along each step: each bin's score less their mean, and the log likelihood's downward bend."""
    bins, points = model.bins, centre + STEP * np.vstack([steps, -steps, 0 * centre])
    near = coordinates.moved(taken(draws, np.full(len(points), size_of(draws) // 2)), points)
    scores, held = np.zeros((len(bins), len(steps))), np.flatnonzero(bins.counts > 0)
    bends = np.zeros(len(steps))
    for some in np.array_split(held, -(-len(held) // ROWS_AT_ONCE)):
        log_p = (coordinates.log_likelihoods or model.log_probs)(near, bins.taken(some))
        assert log_p is not None
        up, down = np.split(np.nan_to_num(log_p[:-1] - log_p[-1], posinf=0, neginf=0), 2)
        scores[some] = (up - down).T / (2 * STEP)
        bends -= (up + down) @ bins.counts[some] / STEP**2
    return scores - bins.counts @ scores / bins.n, bends


def _mapped(matrix: Array, function: Callable[[Array], Array]) -> Array:
    """A symmetric matrix, with the function applied to its eigenvalues."""
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray((vectors * function(values)) @ vectors.T)


def _note(survey: Survey, spares_groups: bool) -> str:
    strata, parts = len(survey.units), []
    parts += [f"{strata:,} strata"] * (strata > 1)
    parts += [] if survey.cluster is None else [f"{survey.cluster.max() + 1:,} clusters"]
    text = "Intervals are design-based" + (f", from {' and '.join(parts)}." if parts else ".")
    if survey.degrees < FEW_DEGREES:
        text += f" With {survey.degrees} degrees of freedom, their widths are uncertain."
    if lonely := int((survey.units == 1).sum()):
        text += f" Strata with a single unit ({lonely:,}) are compared with the whole sample."
    return text + " Those of single groups rest on the model." * spares_groups
