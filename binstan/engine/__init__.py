"""The toolchain, the compile cache and every run of CmdStan."""

from binstan.common.settings import STAN_DIR
from binstan.engine.checkup import doctor
from binstan.engine.declarations import declared
from binstan.engine.density import Density, density, sharing_processes
from binstan.engine.programs import (
    Program,
    builtin,
    builtin_names,
    cmdstan_version,
    compile_program,
    compile_sources,
    precompile,
)
from binstan.engine.sampling import Samples, sample
from binstan.engine.sources import read_sources
from binstan.engine.task import Nuts, Task

__all__ = [
    "STAN_DIR",
    "Density",
    "Nuts",
    "Program",
    "Samples",
    "Task",
    "builtin",
    "builtin_names",
    "cmdstan_version",
    "compile_program",
    "compile_sources",
    "declared",
    "density",
    "doctor",
    "precompile",
    "read_sources",
    "sample",
    "sharing_processes",
]
