"""The default model: stan/models/curve.stan, and what it is given. See docs/flexible.md."""

from binstan.models.curve.model import CurveModel

__all__ = ["CurveModel"]
