"""Install conda-forge packages: `python download.py PREFIX MARKER SPEC`.

This runs as a process of its own, so that it works under a notebook's event loop and stops dead
when interrupted. It holds the lock itself, so the lock lasts exactly as long as the writing does.
Notes go to standard output; after a failure the last line is the reason.
"""

import asyncio
import shutil
import sys
from pathlib import Path

import rattler
from filelock import FileLock


async def install(prefix: Path, downloads: Path, spec: str) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"Downloading and unpacking {len(records)} packages ({megabytes:.0f} MB)", flush=True)
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=True)


def main(prefix: Path, marker: Path, spec: str) -> None:
    downloads = prefix.with_name(f"{prefix.name}.downloads")
    with FileLock(prefix.with_name(f"{prefix.name}.lock")):
        if marker.exists():
            return
        for leftover in (prefix, downloads):
            shutil.rmtree(leftover, ignore_errors=True)
        try:
            asyncio.run(install(prefix, downloads, spec))
        finally:
            shutil.rmtree(downloads, ignore_errors=True)
        marker.touch()


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        print("error:", " ".join(str(error).split()), flush=True)
        sys.exit(1)
