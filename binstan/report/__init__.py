"""Self-contained HTML reports, and the display of results in a notebook."""

from binstan.report.batch import write_batch
from binstan.report.single import notebook_html, write

__all__ = ["notebook_html", "write", "write_batch"]
