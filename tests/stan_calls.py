"""Single calls of a Stan program."""

import numpy as np

from binstan import engine


def generate(program, data, points, seed=0, timeout=None):
    with engine.density(program, data, timeout=timeout) as density:
        return density.variables(points, seed)


def simulate(program, data, draws, **options):
    """Of a program without parameters."""
    return generate(program, data, np.empty((draws, 0)), **options)


def evaluate(program, data, **options):
    return {name: values[0] for name, values in simulate(program, data, 1, **options).items()}


def log_density(program, data, points, jacobian=True):
    """With its gradient."""
    with engine.density(program, data, jacobian=jacobian) as density:
        return density.gradient(np.atleast_2d(points))
