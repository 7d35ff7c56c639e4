"""NUTS on the whole of pool.stan, or on a user's edit of it."""

from collections.abc import Iterator

import numpy as np

from binstan import engine
from binstan.common.errors import InputError
from binstan.common.options import FitOptions
from binstan.common.spelling import option
from binstan.inference.nuts import nuts
from binstan.inference.run import Run
from binstan.pooling.collection import Collection
from binstan.pooling.gaps import TablePrior
from binstan.pooling.gibbs import State
from binstan.pooling.terms import Terms

MOST_TABLES = 500
READ = ("theta", "effects", "roots", "heaps", "common_lumps", "own_lumps", "expected", "scores")


def whole(
    tables: Collection,
    terms: Terms,
    program: engine.Program,
    options: FitOptions,
    rng: np.random.Generator,
) -> tuple[Iterator[State], list[TablePrior], Run]:
    if len(tables.keys) > MOST_TABLES:
        raise InputError(
            f"Your own program runs whole, on at most {MOST_TABLES} tables. Pool fewer at once, or "
            f"leave out {option('stan')}."
        )
    data = tables.stan_data() | terms.stan_data() | options.data
    for name in sorted({*program.inputs} - data.keys()):
        raise InputError(f"{program.main} declares {name!r}. Give it with {option('data')}.")
    for name in sorted(
        {*READ}
        - {*program.parameters, *program.transformed_parameters, *program.generated_quantities}
    ):
        raise InputError(f"binstan reads {name!r}, which {program.main} lacks. Restore it.")
    tuning = engine.Nuts(warmup=400, adapt_delta=0.95, digits=8, identified=("theta",))
    task = engine.Task(program, data, {"z": np.zeros((1, 1))}, tuning)
    draws, _, run = nuts(task, options.model_copy(update={"timeout": None}), rng)

    def state(k: int) -> State:
        effects = np.split(draws["effects"][k].T, np.cumsum(terms.sizes)[:-1])
        root, lumps_of_tables = draws["roots"][k, -1], draws["own_lumps"][k]
        heaps = draws["heaps"][k] if tables.heaps else np.empty(0)
        lumps = draws["common_lumps"][k], lumps_of_tables, float(np.median(lumps_of_tables))
        return State(None, draws["theta"][k].T, 0.0, heaps, effects, root @ root.T, *lumps)

    theta, scores, shares = (draws[name].T for name in ("theta", "scores", "expected"))
    normals = [
        TablePrior.of_draws(theta[t].T, scores[t, : cells + 1].T, shares[t, :cells].T)
        for t, cells in enumerate(data["cells"])
    ]
    return map(state, range(len(draws["theta"]))), normals, run
