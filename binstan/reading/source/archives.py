"""The file inside a gzip or zip archive."""

import gzip
import io
import zipfile
import zlib

from binstan.common.errors import InputError
from binstan.reading.grid import MAX_BYTES, limit
from binstan.reading.source.workbooks import WORKBOOKS, chosen


def unpacked(data: bytes, sheet: str | int | None) -> tuple[bytes, str | int | None]:
    """Return the bytes inside, and `sheet` unless it chose them. Other files stay as they are."""
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        elif data.startswith(WORKBOOKS[0]):
            archive = zipfile.ZipFile(io.BytesIO(data))
            names = [x for x in archive.namelist() if x[-1] != "/" and "__MACOSX" not in x]
            if not any(x.startswith("xl/") or x == "content.xml" for x in names):
                # data.census.gov sends notes and metadata with each table.
                likeliest = [x for x in names if x.endswith("-Data.csv")] or names
                name = likeliest[0] if len(likeliest) == 1 else None
                if name is None or (sheet is not None and len(names) > 1):
                    name, sheet = chosen(names, sheet, "archive", "file"), None
                data = archive.open(name).read(MAX_BYTES + 1)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot open the workbook or archive ({error}). Save it again.") from None
    limit(len(data), MAX_BYTES, "bytes unpacked")
    return data, sheet
