"""Regression and partial pooling: stan/models/regression.stan, and what it is given."""
