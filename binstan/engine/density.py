"""A Stan program's log density, as a function."""

import numpy as np
from numpy.typing import ArrayLike

from binstan.engine.files import Array, Data, read_rows, write_json
from binstan.engine.job import job
from binstan.engine.programs import Program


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
