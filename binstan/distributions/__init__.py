"""The distribution behind a table, one for each posterior draw, and what follows from it."""

from binstan.distributions.base import Distribution
from binstan.distributions.combined import Blend, Hurdle, Interleaved, Scaled
from binstan.distributions.histogram import Histogram
from binstan.distributions.parametric import parametric
from binstan.distributions.pareto_tail import ParetoTail
from binstan.distributions.piecewise import Piecewise, Piled

__all__ = [
    "Blend",
    "Distribution",
    "Histogram",
    "Hurdle",
    "Interleaved",
    "ParetoTail",
    "Piecewise",
    "Piled",
    "Scaled",
    "parametric",
]
