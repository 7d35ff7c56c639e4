"""A user's own Stan program. See docs/editing-stan.md."""

from binstan.models.custom.data import Source
from binstan.models.custom.model import CustomModel, EditedCurve, own_model

__all__ = ["CustomModel", "EditedCurve", "Source", "own_model"]
