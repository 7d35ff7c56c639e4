"""Install conda-forge packages: `python download.py PREFIX MARKER SPEC SECONDS`, from $CHANNEL.

This runs as a process of its own, so that it works under a notebook's event loop and stops dead
when interrupted. It holds the lock itself, so the lock lasts exactly as long as the writing does.
Notes go to standard output; after a failure the last line is the reason.
"""

import asyncio
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import rattler
from filelock import FileLock


async def install(prefix: Path, downloads: Path, spec: str) -> None:
    # pixi's mirrors and credentials are rattler's own.
    client = rattler.Client.from_config(rattler.Config.load_from_default_locations("pixi"))
    records = await rattler.solve(
        [os.environ["CHANNEL"]],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index", client=client),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"Downloading and unpacking {len(records)} packages ({megabytes:.0f} MB)", flush=True)
    await rattler.install(records, prefix, cache_dir=downloads / "packages", client=client)


async def watched(prefix: Path, downloads: Path, spec: str, seconds: float) -> None:
    """Give up when nothing is written for so long. A limit for each file would fail slow lines."""
    task, before = asyncio.create_task(install(prefix, downloads, spec)), None
    while (await asyncio.wait([task], timeout=seconds))[1]:
        if (now := size(prefix) + size(downloads)) == before:
            raise TimeoutError(f"nothing arrived for {seconds:g} s")
        before = now
    task.result()


def size(folder: Path) -> int:
    total = 0
    for top, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # it has been moved meanwhile
                total += Path(top, name).lstat().st_size
    return total


def main(prefix: Path, marker: Path, spec: str, seconds: float) -> None:
    downloads = prefix.with_name(f"{prefix.name}.downloads")
    with FileLock(prefix.with_name(f"{prefix.name}.lock")):
        if marker.exists():
            return
        for leftover in (prefix, downloads):
            shutil.rmtree(leftover, ignore_errors=True)
        try:
            asyncio.run(watched(prefix, downloads, spec, seconds))
        finally:
            shutil.rmtree(downloads, ignore_errors=True)
        marker.touch()


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], float(sys.argv[4]))
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        print("error:", " ".join(str(error).split()), flush=True)
        sys.exit(1)
