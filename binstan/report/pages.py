"""From a template to a file."""

import base64
import os
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from binstan.common import outputs
from binstan.common.errors import InputError
from binstan.results.result import STATUSES

SIGNATURE = b'<meta name="generator" content="binstan'

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("binstan.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["base64"] = lambda data: base64.b64encode(data).decode()
TEMPLATES.globals |= {"version": version("binstan"), "statuses": STATUSES}
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}


def render(template: str, **values: Any) -> str:
    return TEMPLATES.get_template(template).render(values)


def destination(path: str | os.PathLike[str]) -> Path:
    """The path, unless something other than a report is already there."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'report.html'}.")
    if path.exists() and not _is_report(path):
        raise InputError(f"{path} exists and is not a binstan report. Choose another name.")
    return path


def publish(page: str, path: Path) -> Path:
    return outputs.write(path, page.encode(errors="replace"))


def _is_report(path: Path) -> bool:
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return SIGNATURE in file.read(300)
