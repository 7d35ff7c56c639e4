"""The subcommands."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import binstan
from binstan.cli import regression_commands
from binstan.cli.batch_commands import batch, rerun
from binstan.cli.diff_command import diff
from binstan.cli.joint_command import joint
from binstan.cli.options import given, with_options
from binstan.cli.output import USAGE, Format, note, print_frame, say
from binstan.common.options import FitOptions
from binstan.reading import ReadOptions, bins_frame, read_tables
from binstan.reading.problems import shorten

File = Annotated[str, typer.Argument(help="A table as it was downloaded, or - for standard input.")]
Output = Annotated[Format, typer.Option(help="csv and json have full precision.")]
Out = Annotated[Path | None, typer.Option(help="Save draws, plots and a report in this folder.")]
MOST_FAULTS = 3  # that `read` explains
STARTERS = (
    "curve, pool, joint, regression, bracket, lognormal, normal, mixture, hurdle, poisson "
    "or negbin."
)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"binstan {binstan.__version__}")
        raise typer.Exit


def version(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """The distribution behind a frequency table, with Bayesian intervals."""


@with_options(ReadOptions, "Reading")
def read(file: File, format: Output = Format.text, **options: Any) -> None:
    """Show how a file is understood. A table that cannot be read does not stop the others."""
    tables = read_tables(file, **given(options))
    sound, faults = tables.sound()
    if not sound:
        raise faults[0]
    if format is Format.text:
        say("\n\n".join(table.describe() for table in sound.values()))
    else:
        print_frame(bins_frame(sound), format)
        for text in sound.left_out_summary():
            note(text)
    for error in faults[:MOST_FAULTS]:
        note(f"Error: {error}")
    if faults:
        names = shorten([repr(error.table) for error in faults], 100)
        note(f"{len(faults):,} of {len(tables):,} tables could not be read: {names}.")
        raise typer.Exit(USAGE)


@with_options(ReadOptions, "Reading")
@with_options(FitOptions, "Fitting")
def fit(file: File, format: Output = Format.text, out: Out = None, **options: Any) -> None:
    """Estimate the distribution behind each table of a file."""
    from binstan.api import fit_input, inputs, split_options
    from binstan.cli.each_table import run_each

    reading, checked = split_options(given(options))
    covariates = inputs.columns_of(checked)
    status = run_each(file, reading, covariates, lambda data: fit_input(data, checked), format, out)
    raise typer.Exit(status)


@with_options(ReadOptions, "Reading")
@with_options(FitOptions, "Fitting", repeatable=("family", "formula", "components"))
def compare(file: File, format: Output = Format.text, out: Out = None, **options: Any) -> None:
    """Rank the families that suit a table, or those that --family and --formula list."""
    from binstan.api import comparing, inputs, split_options
    from binstan.cli.each_table import run_each

    models: dict[str, list[Any]] = {
        "family": comparing.family_names(options.pop("family")),
        "formula": options.pop("formula") or [],
        "components": comparing.sizes(options.pop("components")),
    }
    reading, checked = split_options(given(options))

    def work(data: Any) -> Any:
        return comparing.compare_input(data, checked, **models)

    covariates = inputs.columns_of(checked, models["formula"])
    raise typer.Exit(run_each(file, reading, covariates, work, format, out, models))


def report(
    folder: Annotated[Path, typer.Argument(help="A saved fit, comparison, batch or diff.")],
    out: Annotated[Path | None, typer.Option(help="Default: the page in the folder.")] = None,
) -> None:
    """Write a saved run's report: one HTML page that needs no network."""
    from binstan.batches.wide import with_names
    from binstan.changes import record, repeating
    from binstan.report import write_batch
    from binstan.runs.manifest import read_manifest

    if record.holds_changes(folder):
        say(str(repeating.report(folder, out or folder / "changes.html")))
        return
    path, saved, manifest = (
        out or folder / "report.html",
        binstan.load(folder),
        read_manifest(folder),
    )
    if manifest["kind"] == "batch":
        say(str(write_batch(with_names(saved, folder), manifest, path)))
    else:
        say(str(saved.report(path)))


def eject(
    name: Annotated[str, typer.Argument(help=STARTERS)],
    out: Annotated[Path | None, typer.Option(help="Default: NAME.stan here.")] = None,
) -> None:
    """Write a short, standalone Stan program for you to edit."""
    from binstan.api.ejecting import eject

    path = eject(name, out)
    say(str(path))
    verbs = {"pool": "batch FILE --pool FORMULA --out DIR", "joint": "joint FILE"}
    verbs |= dict.fromkeys(["regression", "bracket"], "fit FILE --formula FORMULA")
    verb = verbs.get(name.lower().removesuffix(".stan"), "fit FILE")
    note(f"Edit it, then run: binstan {verb} --stan {path}")


def doctor() -> None:
    """Check Python, CmdStan, the compiler and the cache. Downloads nothing."""
    from binstan import engine

    findings = engine.doctor()
    width = max(len(what) for what, _, _ in findings)
    for what, finding, ok in findings:
        say(f"{'ok     ' if ok else 'PROBLEM'}  {what:{width}}  {finding}")
    raise typer.Exit(0 if all(ok for _, _, ok in findings) else USAGE)


COMMANDS: list[Callable[..., None]] = [
    read,
    fit,
    compare,
    diff,
    joint,
    batch,
    rerun,
    report,
    eject,
    doctor,
]
COMMANDS += regression_commands.COMMANDS
