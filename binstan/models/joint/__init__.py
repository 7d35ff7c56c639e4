"""Two-way tables. See docs/two-way.md."""
