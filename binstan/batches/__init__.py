"""Many tables in one reproducible, resumable run. docs/batch.md describes the folder."""

from binstan.batches.calls import batch
from binstan.batches.two_way import joint

__all__ = ["batch", "joint"]
