"""Modes, and the normal approximation around them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from binstan.engine import failures
from binstan.engine.files import Array, Data, by_name, read_rows, write_json
from binstan.engine.job import Job, job
from binstan.engine.programs import Program
from binstan.errors import FitError, NoPeakError
from binstan.spelling import option

# Stan's Newton method is not among these: it overshoots, accepts a NaN and then reports success.
_OPTIMISERS = (
    ("iter=2000", "algorithm=lbfgs", "history_size=20"),
    ("iter=2000", "algorithm=bfgs"),
    ("iter=2000", "algorithm=lbfgs", "history_size=5"),
)
# Relative tolerances count in units of machine precision. CmdStan refuses a tolerance of 0.
_TOLERANCES = (
    *("tol_obj=1e-300", "tol_rel_obj=1e-300", "tol_param=1e-11"),
    *("tol_grad=1e-10", "tol_rel_grad=0.01"),
)


@dataclass(frozen=True)
class Optimum:
    """`values` holds parameters, transformed parameters and generated quantities."""

    values: dict[str, Array]
    lp: float
    converged: bool


@dataclass(frozen=True)
class Laplace:
    """Draws (draw, ...), with the log density of the model and of the approximation at each."""

    optimum: Optimum
    draws: dict[str, Array]
    log_p: Array
    log_q: Array
    gradient: Array  # at the optimum, on the unconstrained scale
    hessian: Array


def optimize(
    program: Program,
    data: Data,
    *,
    jacobian: bool,
    seed: int,
    inits: Data | float | None = None,
    timeout: float | None = None,
) -> Optimum:
    """Find the mode with L-BFGS, going on with BFGS from wherever that fails."""
    with job(program, data, timeout) as this:
        return _find_mode(this, jacobian, seed, inits)


def laplace(
    program: Program,
    data: Data,
    *,
    jacobian: bool,
    seed: int,
    draws: int,
    inits: Data | float | None = None,
    timeout: float | None = None,
) -> Laplace:
    """Draw from the normal approximation at the mode, on the unconstrained scale."""
    with job(program, data, timeout) as this:
        optimum = _find_mode(this, jacobian, seed, inits)
        method = _laplace_method(this, optimum.values, jacobian, draws)
        this.check(*method, output="laplace.csv", seed=seed)
        variables, extras = by_name(*read_rows(this.folder / "laplace.csv"))
        gradient, hessian = _curvature(this)
        if not _is_peak(hessian):
            raise NoPeakError(
                f"The log density of {program.main} has no peak where the optimiser stopped, so "
                f"it has no normal approximation there. Use {option('method', 'nuts')}."
            )
    return Laplace(optimum, variables, extras["log_p"], extras["log_q"], gradient, hessian)


def _find_mode(this: Job, jacobian: bool, seed: int, inits: Data | float | None) -> Optimum:
    reached: list[Optimum] = []
    errors = []
    first_step = 1e-3
    for optimiser in _OPTIMISERS:
        algorithm = (*optimiser, *_TOLERANCES, f"init_alpha={first_step}")
        try:
            optimum = _attempt(this, algorithm, jacobian, seed, inits)
        except FitError as error:
            if this.seconds_left() == 0:
                raise
            errors.append(error)
            first_step *= 1e-4
            continue
        if optimum.converged:
            return optimum
        reached.append(optimum)
        inits = _parameters(this, optimum.values)
        # The first step is this multiple of the gradient, which grows with the counts as lp does.
        first_step = 1 / max(1e3, abs(optimum.lp))
    if not reached:
        raise errors[0]
    return max(reached, key=lambda optimum: optimum.lp)


def _attempt(
    this: Job, algorithm: tuple[str, ...], jacobian: bool, seed: int, inits: Data | float | None
) -> Optimum:
    output = this.folder / "optimum.csv"
    output.unlink(missing_ok=True)
    place = write_json(this.folder / "inits.json", inits) if isinstance(inits, Mapping) else inits
    start = [] if place is None else [f"init={place}"]
    method = ("method=optimize", f"jacobian={jacobian:d}", *algorithm)
    status, console = this.run(*start, *method, output=output.name, seed=seed)
    header, rows = read_rows(output) if output.exists() else (b"", np.empty(0))
    if not len(rows) or not np.isfinite(rows[-1, 0]):
        raise failures.failure(this.program, console, status)
    values, extras = by_name(header, rows[-1])
    lp = float(extras["lp"])
    # Tolerances this tight can end in a failed line search at the very mode: ask the gradient.
    met_tolerance = status == 0 and "Convergence detected" in console
    converged = met_tolerance or _is_mode(this, values, lp, jacobian)
    return Optimum(values, lp, converged)


def _is_mode(this: Job, values: dict[str, Array], lp: float, jacobian: bool) -> bool:
    """Whether a Newton step from here would gain no more than the rounding error of `lp`."""
    status, _ = this.run(*_laplace_method(this, values, jacobian, 1), output="laplace.csv")
    if status:
        return False
    gradient, hessian = _curvature(this)
    if not _is_peak(hessian):
        return False
    gain = gradient @ np.linalg.solve(-hessian, gradient) / 2
    return bool(gain <= max(1e-8, 1e-13 * abs(lp)))


def _is_peak(hessian: Array) -> bool:
    try:
        return bool(np.isfinite(np.linalg.cholesky(-hessian)).all())
    except np.linalg.LinAlgError:
        return False


def _laplace_method(this: Job, values: dict[str, Array], jacobian: bool, draws: int) -> list[str]:
    mode = write_json(this.folder / "mode.json", _parameters(this, values))
    method = ["method=laplace", f"mode={mode}", f"jacobian={jacobian:d}", f"draws={draws}"]
    return [f"diagnostic_file={_curvature_file(this)}", *method]


def _curvature_file(this: Job) -> Path:
    return this.folder / "curvature.json"


def _curvature(this: Job) -> tuple[Array, Array]:
    """The gradient and Hessian that the last Laplace run found at its mode."""
    text = _curvature_file(this).read_text().replace("Inf", "Infinity")
    found = json.loads(text)
    return np.array(found["gradient"], float), np.array(found["Hessian"], float)


def _parameters(this: Job, values: dict[str, Array]) -> Data:
    return {name: values.get(name, []) for name in this.program.parameters}
