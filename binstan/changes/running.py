"""Many pairs run as a batch's tables do: on all cores, with a record from which to resume."""

from collections.abc import Iterator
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
from binstan.changes.record import Planned
from binstan.common.errors import OptionError
from binstan.engine import progress
from binstan.results.change import Change

FEW = 12  # pairs, which are done before a worker has started


def changes_of(
    planned: list[Planned], prob: float, options: WorkerOptions, folder: Path | None
) -> list[Change]:
    """Each pair's change, in order. The fault of a lone pair is raised."""
    pairs = [x for x in planned if isinstance(x, Pair)]
    if len(planned) == len(pairs) == 1:
        return [pairs[0].change()]
    with ExitStack() as stack:
        kept = folder / RESUME if folder else stack.enter_context(scratch_folder())
        kept.mkdir(parents=True, exist_ok=True)
        journal = stack.enter_context(open_journal(kept / "changes.sqlite"))
        missing = [x for x in pairs if not journal.is_settled(x)]
        done = len(pairs) - len(missing)
        with progress.shown("Comparing"):
            for finished in _outcomes(missing, options, stack):
                for reason in [x.wrong_option for _, x in finished if x.wrong_option][:1]:
                    raise OptionError(reason)
                journal.add(finished)
                done += len(finished)
                progress.report(f"{done:,} of {len(pairs):,} tables", done / len(pairs))
        return [
            change_of(x.key, journal.outcome(x), prob) if isinstance(x, Pair) else x
            for x in planned
        ]


def _outcomes(
    pairs: list[Pair], options: WorkerOptions, stack: ExitStack
) -> Iterator[list[tuple[Pair, Outcome]]]:
    if len(pairs) > FEW or (pairs and options.workers):
        return dispatch(iter(pairs), len(pairs), stack.enter_context(start_workers(options)))
    stack.enter_context(engine.sharing_processes())
    return ([(pair, outcome_of(pair))] for pair in pairs)
