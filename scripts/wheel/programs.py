"""Compile every built-in program, and lay it out in FOLDER as a wheel holds it.

python scripts/wheel/programs.py FOLDER
"""

import shutil
import subprocess
import sys
from pathlib import Path

from binstan import engine


def main(folder: Path) -> None:
    engine.precompile(engine.builtin_names())
    shutil.rmtree(folder, ignore_errors=True)
    for program in map(engine.builtin, engine.builtin_names()):
        copy = shutil.copytree(program.exe.parent, folder / program.key)
        if sys.platform == "linux":
            for name in (program.exe.name, program.density.name):
                # So that auditwheel takes a TBB that older systems can load, not the toolchain's.
                patchelf = Path(sys.executable).with_name("patchelf")
                subprocess.run([patchelf, "--remove-rpath", copy / name], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
