"""The run of stan/models/pool.stan, or of a user's edit of it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from binstan import engine
from binstan.common.arrays import Array, Draws
from binstan.common.errors import InputError
from binstan.common.options import FitOptions
from binstan.common.spelling import option
from binstan.inference.langevin import langevin
from binstan.inference.nuts import nuts
from binstan.inference.run import Run, generator
from binstan.models.custom import Source
from binstan.pooling.collection import Collection, rough_scores
from binstan.pooling.effects import median_and_spread
from binstan.pooling.terms import Terms

READ = ("theta", "coefficients", "effects", "share", "distance")
FEW_TABLES, MANY_TABLES = 12, 500  # up to which NUTS is the default, and can be asked for
NUTS_DRAWS = 2000
BLOCK = 4000  # tables in one run of the program, or as many as its groups, which each run repeats
INFORMATION = (0.6, 1, 0.1, 0.1, 0)  # on each part of theta, in one answer
FULLEST = 4000  # answers: more say little more of a table's curve, from which its shares stray
USUAL_VARIANCE = 0.01  # between the tables of a group


def sampled(
    tables: Collection, terms: Terms, options: FitOptions, source: Source | None
) -> tuple[Iterable[Draws], Run]:
    """Return the draws in chunks, and the run, whose problems are known once all are taken."""
    program = source.compiled() if source else engine.builtin("pool")
    every, data_of = range(len(tables.keys)), _stan_data(tables, terms)
    # An edit may tie the tables together in ways of its own, so it gets them all at once.
    size = len(every) if source else max(BLOCK, data_of(every[:0])["L"])
    blocks = [data_of(every[start : start + size]) for start in every[::size]]
    data = data_of(every) | options.data
    for name in sorted({*program.inputs} - data.keys()):
        raise InputError(
            f"{program.main} declares {name!r}. Give it with {option('data')}. If the program is "
            "from release 0.4.0, run `binstan eject pool` again, and repeat your edit."
        )
    written = *program.parameters, *program.transformed_parameters, *program.generated_quantities
    for name in sorted({*READ} - {*written}):
        raise InputError(f"binstan reads {name!r}, which {program.main} lacks. Restore it.")
    own = [name for name in source.added if name in program.parameters] if source else []
    tuning = engine.Nuts(
        warmup=300, adapt_delta=0.9, digits=12, identified=("coefficients", "share", *own)
    )
    rng = generator(options.seed, "pool")
    task = engine.Task(program, data, _starts(data["group_precision"], rng), tuning)
    if len(every) <= (MANY_TABLES if options.method == "nuts" else FEW_TABLES):
        draws, _, run = nuts(
            task, options.model_copy(update={"draws": NUTS_DRAWS, "timeout": None}), rng
        )
        return [draws], run
    run = Run("langevin")

    def watched(draws: Draws) -> list[Array]:
        # Whether an empty cell's share is 1e-6 or 1e-9 settles slowly, and changes no result.
        return [draws["share"].round(3), *(draws[x] for x in ("coefficients", *own) if x in draws)]

    if len(blocks) > 1:
        return langevin(replace(task, data=data_of(every[:0])), rng, run, watched, blocks), run
    return langevin(task, rng, run, watched), run


def _starts(group_precision: Array, rng: np.random.Generator) -> Draws:
    """In the sampler's units. Effects that began at zero would draw their scale to zero too."""
    scales = ["table_scale", "group_scale", "bend_scale"]
    effects = rng.normal(0, np.sqrt(USUAL_VARIANCE * group_precision))
    return dict.fromkeys(scales, np.array([[-2.0]])) | {"effects": effects.ravel("F")[None]}


def _stan_data(tables: Collection, terms: Terms) -> Callable[[range], dict[str, Any]]:
    """Return a function that gives the data of some of the tables.

    It has rough guesses and precisions, as for a normal sample. They only speed the sampler.
    """
    guess = np.zeros((len(tables.keys), 5))
    for some, cells, edges in tables.by_width():
        scores = rough_scores(tables.counts[cells])
        usual = np.median(median_and_spread(scores, edges, np.zeros(len(some)))[:, 1])
        guess[some, :2] = median_and_spread(scores, edges, np.full(len(some), usual)).clip(-4, 4)
    sizes = 1 / (1 / tables.sizes + 1 / FULLEST)
    precision = np.outer(sizes, INFORMATION)
    precision[:, 0] *= np.exp(-2 * guess[:, 1].clip(-1))
    of_centres = precision / (1 + USUAL_VARIANCE * precision)
    of_centres[:, 4] = sizes / FULLEST  # only a group of large tables shows its roughness well
    of_groups = terms.group_precision(of_centres)

    def data_of(some: range) -> dict[str, Any]:
        rough = {"guess": guess[some], "precision": precision[some], "group_precision": of_groups}
        return tables.stan_data(some) | terms.stan_data(some) | rough

    return data_of
