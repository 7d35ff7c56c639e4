"""A Stan program used as a function: no fitting, one process a call."""

import numpy as np
from numpy.typing import ArrayLike

from binstan.engine.files import Array, Data, by_name, read_rows, write_json
from binstan.engine.job import job
from binstan.engine.programs import Program

_ONE_ITERATION = (
    *("method=sample", "num_samples=1", "num_warmup=0"),
    *("adapt", "engaged=0", "algorithm=fixed_param"),
)


def evaluate(program: Program, data: Data, *, timeout: float | None = None) -> dict[str, Array]:
    """The generated quantities of a program that has no parameters."""
    with job(program, data, timeout) as this:
        console = this.check(*_ONE_ITERATION, output="values.csv")
        # When generated quantities throw, CmdStan writes NaN for them and still exits with 0.
        if "Exception:" in console:
            raise this.failure(console)
        header, rows = read_rows(this.folder / "values.csv")
    return by_name(header, rows[0])[0]


def log_density(
    program: Program, data: Data, points: ArrayLike, *, jacobian: bool = True
) -> tuple[Array, Array]:
    """The log density (N) and its gradient (N, D) at N unconstrained points (N, D).

    As everywhere in Stan, `~` statements drop their constants and `target +=` keeps them.
    """
    points = np.atleast_2d(np.asarray(points, dtype=float))
    if not len(points):
        return np.empty(0), points
    with job(program, data) as this:
        file = write_json(this.folder / "points.json", {"params_r": points})
        method = ("method=log_prob", f"unconstrained_params={file}", f"jacobian={jacobian:d}")
        this.check(*method, output="density.csv")
        _, rows = read_rows(this.folder / "density.csv")
    return rows[:, 0], rows[:, 1:]
