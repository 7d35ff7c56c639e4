"""Many pairs run as a batch's tables do: on all cores, with a record from which to resume."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from binstan import engine
from binstan.batches.dispatch import dispatch
from binstan.batches.folder import RESUME
from binstan.batches.jobs import Outcome, outcome_of
from binstan.batches.journal import open_journal
from binstan.batches.options import WorkerOptions
from binstan.batches.scratch import scratch_folder
from binstan.batches.workers import start_workers
from binstan.changes.pairs import Pair, change_of
from binstan.common.errors import InputError, OptionError
from binstan.engine import progress
from binstan.results.change import Change

FEW = 12  # pairs, which are done before a worker has started


def changes_of(
    names: dict[str, str],
    pair: Callable[[str], Pair],
    prob: float,
    options: WorkerOptions,
    folder: Path | None,
) -> list[Change]:
    """`names` has the name of each key's pair. The fault of a lone pair is raised."""
    if len(names) == 1:
        return [pair(next(iter(names))).change()]
    pairs: dict[str, Pair] = {}
    found: dict[str, Change] = {}
    for key, name in names.items():
        try:
            pairs[key] = pair(key)
        except InputError as error:
            found[key] = Change(name, "failed", str(error))
    with ExitStack() as stack:
        kept = folder / RESUME if folder else stack.enter_context(scratch_folder())
        kept.mkdir(parents=True, exist_ok=True)
        journal = stack.enter_context(open_journal(kept / "changes.sqlite"))
        missing = [x for x in pairs.values() if not journal.is_settled(x)]
        done = len(pairs) - len(missing)
        with progress.shown("Comparing"):
            for finished in _outcomes(missing, options, stack):
                for reason in [x.wrong_option for _, x in finished if x.wrong_option][:1]:
                    raise OptionError(reason)
                journal.add(finished)
                done += len(finished)
                progress.report(f"{done:,} of {len(pairs):,} tables", done / len(pairs))
        found |= {key: change_of(x.key, journal.outcome(x), prob) for key, x in pairs.items()}
    return [found[key] for key in names]


def _outcomes(
    pairs: list[Pair], options: WorkerOptions, stack: ExitStack
) -> Iterator[list[tuple[Pair, Outcome]]]:
    if len(pairs) > FEW or (pairs and options.workers):
        return dispatch(iter(pairs), len(pairs), stack.enter_context(start_workers(options)))
    stack.enter_context(engine.sharing_processes())
    return ([(pair, outcome_of(pair))] for pair in pairs)
