"""Bytes to a Grid."""
