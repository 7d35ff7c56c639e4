"""Where BINSTAN_PROGRAMS names a folder of compiled programs, the wheel holds them."""

import os
import re
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Programs(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "standard" and (folder := os.environ.get("BINSTAN_PROGRAMS")):
            platform = re.sub(r"\W", "_", sysconfig.get_platform())
            build_data.update(pure_python=False, tag=f"py3-none-{platform}")
            build_data["force_include"][folder] = "binstan/programs"
