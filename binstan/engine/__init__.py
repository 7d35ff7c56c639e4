"""The toolchain, the compile cache and every run of CmdStan."""

from binstan.engine.checkup import doctor
from binstan.engine.declarations import declared
from binstan.engine.density import log_density
from binstan.engine.generating import evaluate, generate, sharing_processes, simulate
from binstan.engine.optimization import Laplace, Optimum, laplace, optimize
from binstan.engine.programs import Program, builtin, compile_program, compile_sources, precompile
from binstan.engine.sampling import Samples, sample
from binstan.engine.settings import STAN_DIR
from binstan.engine.sources import read_sources

__all__ = [
    "STAN_DIR",
    "Laplace",
    "Optimum",
    "Program",
    "Samples",
    "builtin",
    "compile_program",
    "compile_sources",
    "declared",
    "doctor",
    "evaluate",
    "generate",
    "laplace",
    "log_density",
    "optimize",
    "precompile",
    "read_sources",
    "sample",
    "sharing_processes",
    "simulate",
]
