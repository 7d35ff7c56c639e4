"""How the user's settings for conda or mamba say to reach conda-forge."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from binstan.errors import SetupError

CHANNEL = "conda-forge"
_SYSTEM = ["C:/ProgramData/conda"] if os.name == "nt" else ["/etc/conda", "/var/lib/conda"]
_FOLDERS = ["$CONDA_ROOT", "$MAMBA_ROOT_PREFIX", "$XDG_CONFIG_HOME/conda", "~/.config/conda"]
_INSIDE = (".condarc", "condarc", "condarc.d", ".mambarc")


@dataclass(frozen=True)
class Route:
    channel: str  # the name, or a mirror's address
    patience: float  # seconds without progress before giving up
    environment: dict[str, str]  # proxies and certificates, as the downloader reads them

    def __str__(self) -> str:
        return CHANNEL + f" at {without_secrets(self.channel)}" * (self.channel != CHANNEL)


def without_secrets(text: str) -> str:
    """Any address in it loses its password or token."""
    return re.sub(r"(?<=//)[^/\s]*@|(?<=/)t/[^/\s]+/", "", text)


def route() -> Route:
    try:
        settings = _settings()
        proxies = settings.get("proxy_servers", {})
        found = {f"{s.upper()}_PROXY": proxies[s] for s in ("http", "https") if proxies.get(s)}
        if (bundle := Path(str(settings.get("ssl_verify"))).expanduser()).is_file():
            found["SSL_CERT_FILE"] = str(bundle)
        return Route(
            os.path.expandvars(_channel(settings)),
            float(settings.get("remote_read_timeout_secs", 60)),
            {name: os.path.expandvars(value) for name, value in found.items()},
        )
    except (AttributeError, TypeError, ValueError) as error:
        files = ", ".join(map(str, _files())) or "the CONDA_ variables"
        raise SetupError(f"A conda setting has the wrong form: {error}. Correct {files}.") from None


def _channel(settings: dict[str, Any]) -> str:
    listed = (address.rstrip("/") for address in settings.get("channels", []))
    mirrors = [
        *(address for address in listed if "://" in address and address.endswith(f"/{CHANNEL}")),
        *settings.get("mirrored_channels", {}).get(CHANNEL, []),
        *settings.get("custom_multichannels", {}).get(CHANNEL, []),
    ]
    base = settings.get("custom_channels", {}).get(CHANNEL) or settings.get("channel_alias")
    return str(mirrors[0] if mirrors else f"{base.rstrip('/')}/{CHANNEL}" if base else CHANNEL)


def _settings() -> dict[str, Any]:
    """As in conda, a later source wins, and lists and maps are merged."""
    merged: dict[str, Any] = {}
    for source in (*map(_read, _files()), _variables("CONDA_"), _variables("MAMBA_")):
        for name, value in source.items():
            if isinstance(value, dict):
                merged[name] = merged.get(name, {}) | value
            elif isinstance(value, list):
                merged[name] = value + merged.get(name, [])
            elif value is not None:
                merged[name] = value
    return merged


def _variables(prefix: str) -> dict[str, Any]:
    names = ("channel_alias", "ssl_verify", "remote_read_timeout_secs")
    channels = os.environ.get(f"{prefix}CHANNELS", "").replace(",", " ").split()
    return {n: os.environ.get(prefix + n.upper()) or None for n in names} | {"channels": channels}


def _files() -> Iterator[Path]:
    """conda's search path with mamba's additions, the least binding first."""
    base = [str(Path(exe).parent.parent) for exe in [os.environ.get("CONDA_EXE")] if exe]
    folders = [*_SYSTEM, *base, *_FOLDERS, "~/.conda"]
    places = [f"{folder}/{name}" for folder in folders for name in _INSIDE]
    places += ["~/.condarc", "~/.mambarc", *(f"$CONDA_PREFIX/{name}" for name in _INSIDE)]
    for place in (*places, "$CONDARC", "$MAMBARC"):
        path = Path(os.path.expandvars(place)).expanduser()
        if path.is_absolute() and os.access(path, os.R_OK):
            yield from sorted(path.glob("*.y*ml")) if path.is_dir() else [path]


def _read(file: Path) -> Any:
    import yaml  # only an install needs it

    try:
        return yaml.safe_load(file.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        mark = getattr(error, "problem_mark", None)  # the error's text could quote a password
        place = f"line {mark.line + 1} of {file}" if mark else file
        raise SetupError(f"Cannot read the conda settings in {place}. Correct that file.") from None
