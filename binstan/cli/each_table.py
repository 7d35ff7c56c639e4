"""Run `fit` or `compare` on each table of a file, printing and saving as it goes."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from binstan import api
from binstan.cli.output import FAILED, UNUSABLE, USAGE, Format, note, print_frame, say
from binstan.common.errors import FitError, InputError
from binstan.common.text import file_name
from binstan.models.base import Input

MANY = 30


def run_each(
    file: str,
    reading: dict[str, Any],
    covariates: list[str] | None,
    work: Callable[[Input], api.Fit | api.Comparison],
    format: Format,
    out: Path | None,
    repeated: dict[str, Any] | None = None,  # more options for the command that repeats a result
) -> int:
    """The exit status. A table that fails does not stop the others."""
    inputs = api.read_inputs(file, reading, covariates)
    origin, several = api.origin_of(file, reading | (repeated or {})), len(inputs) > 1
    if len(inputs) > MANY:
        note(f"{len(inputs):,} tables: `binstan batch` is much faster, and --group picks one.")
    folders = {key: out / file_name(key) if several else out for key in inputs} if out else {}
    if folders:
        from binstan import runs  # with the plots, which a plain fit never needs

        if several and out and (out / "manifest.json").exists():
            raise InputError(
                f"{out} holds a run, which would stand over these {len(inputs)} tables' folders. "
                "Choose another --out."
            )
        for folder in folders.values():
            runs.require_writable(folder)

    frames, status = [], 0
    for key in inputs:
        try:
            result = work(inputs[key])
        except (InputError, FitError) as error:
            if not several:
                raise
            is_named = isinstance(error, InputError) and error.table
            note(f"Error: {error}" if is_named else f"Error in {key}: {error}")
            status = USAGE if isinstance(error, InputError) else status or FAILED
            continue
        choice = {"group": key} if several else {}
        result.origin = dataclasses.replace(origin, read_options=origin.read_options | choice)
        if format is Format.text:
            say(result.body() + "\n")
        else:
            frames.append(result.to_frame())
            note(f"{key}: {result.title}" if key else result.title)
            if isinstance(result, api.Fit) and result.priors:
                note("Priors: " + "; ".join(f"{n} {text}" for n, text in result.priors.items()))
        note("\n".join(result.notes) + "\n" * several)
        if folders:
            note(f"Saved to {result.save(folders[key])}; open report.html there.")
        status = status or (FAILED if result.status in UNUSABLE else 0)
    if frames:
        print_frame(pd.concat(frames), format)
    return status
