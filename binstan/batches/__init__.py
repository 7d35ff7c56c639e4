"""Many tables in one reproducible, resumable run. docs/batch.md describes the folder."""

from binstan.batches.calls import batch, rerun

__all__ = ["batch", "rerun"]
