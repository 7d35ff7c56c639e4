"""A Stan program used as a function: no fitting, one process a call."""

import numpy as np
from numpy.typing import ArrayLike

from binstan.engine.files import SIG_FIGS, Array, Data, by_name, read_rows, write_json
from binstan.engine.job import Job, job
from binstan.engine.programs import Program

_NO_SAMPLER = ("num_warmup=0", "adapt", "engaged=0", "algorithm=fixed_param")


def simulate(
    program: Program,
    data: Data,
    *,
    draws: int,
    seed: int = 0,
    digits: int = SIG_FIGS,
    timeout: float | None = None,
) -> dict[str, Array]:
    """The generated quantities (draw, ...) of a program that has no parameters."""
    with job(program, data, timeout, digits) as this:
        return _values(this, ("method=sample", f"num_samples={draws}", *_NO_SAMPLER), seed)


def evaluate(program: Program, data: Data, *, timeout: float | None = None) -> dict[str, Array]:
    """One draw of `simulate`."""
    found = simulate(program, data, draws=1, timeout=timeout)
    return {name: values[0] for name, values in found.items()}


def generate(
    program: Program, data: Data, z: Array, *, seed: int, timeout: float | None = None
) -> dict[str, Array]:
    """The generated quantities at each row of z, for a program whose parameter is the vector z."""
    with job(program, data, timeout) as this:
        file = this.folder / "z.csv"
        header = ",".join(["lp__", *(f"z.{d + 1}" for d in range(z.shape[1]))])
        np.savetxt(file, np.pad(z, [(0, 0), (1, 0)]), "%.17g", ",", header=header, comments="")
        return _values(this, ("method=generate_quantities", f"fitted_params={file}"), seed)


def _values(this: Job, method: tuple[str, ...], seed: int) -> dict[str, Array]:
    console = this.check(*method, output="values.csv", seed=seed)
    # When generated quantities throw, CmdStan writes NaN for them and still exits with 0.
    if "Exception:" in console:
        raise this.failure(console)
    return by_name(*read_rows(this.folder / "values.csv"))[0]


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
