"""The distribution behind a table, one for each posterior draw, and what follows from it."""

from binstan.distributions.base import Distribution, Draws
from binstan.distributions.histogram import Histogram, Tail
from binstan.distributions.parametric import parametric

__all__ = ["Distribution", "Draws", "Histogram", "Tail", "parametric"]
