"""Plots of results. Each is a matplotlib Figure, made without pyplot."""

from binstan.plots.catalog import images, kinds, plot
from binstan.plots.chains import autocorrelation, trace
from binstan.plots.overlays import overlay
from binstan.plots.trends import trend

__all__ = ["autocorrelation", "images", "kinds", "overlay", "plot", "trace", "trend"]
