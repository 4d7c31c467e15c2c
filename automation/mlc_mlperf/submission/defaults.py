"""The round and the folders that a script uses when the command names none."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from mlc_mlperf.logs import DETAIL, LogError, read_detail
from mlc_mlperf.rounds import Round, all_rounds, load_round, newest_round, round_names
from mlc_mlperf.submission.names import RUN
from mlc_mlperf.submission.provenance import holds_real_runs, is_real_run
from mlc_mlperf.submission.results_folder import (
    RUN_STYLES,
    scenario_folders,
    style_of,
    systems_folder,
)
from mlc_mlperf.submission.tree import scenario_folders_in

TREE = "submission"
REHEARSAL_TREE = "rehearsal_submission"


def round_of_runs(scenario_folders: Iterator[Path]) -> Round:
    """Return the round whose seeds are in a run's performance log, or else the newest round."""
    for folder in scenario_folders:
        try:
            seeds = read_detail(folder / RUN / DETAIL).seeds()
        except LogError:
            continue
        for round in all_rounds():
            if round.seeds == seeds:
                return round
    return newest_round()


def round_with(results: Path, *folders: str) -> Round | None:
    """Return the newest round that has one of `folders` in `results`, trying them in order."""
    for folder in folders:
        for name in reversed(round_names()):
            if (results / name / folder).is_dir():
                return load_round(name)
    return None


def find_results(
    given: str | None, version: str | None, run_style: str, home_results: Path, must_exist: bool
) -> tuple[Path, Round]:
    """Return the folder that holds the systems (or will, after their runs) and their round."""
    folder = Path(given or home_results)
    names = [f"{style}_results" for style in (run_style, *RUN_STYLES)]
    round = load_round(version) if version else round_with(folder, *names)
    if not given:
        round = round or newest_round()
    if round and (not given or (folder / round.name).is_dir()):
        folder /= round.name
    if must_exist:
        folder = systems_folder(folder, run_style)
    elif not (style_of(folder) or any(folder.glob("*/*/*/performance"))):
        folder /= names[0]
    return folder, round or round_of_runs(scenario_folders(folder))


def tree_for(results: Path, short_run: bool, folder: Path) -> Path:
    """Return the generator's tree in `folder`. A rehearsal stays out of a real submission."""
    takes_rehearsals = short_run or style_of(results) not in ("", "valid")
    has_any = takes_rehearsals and not all(map(is_real_run, scenario_folders(results)))
    return folder / (REHEARSAL_TREE if has_any and holds_real_runs(folder / TREE) else TREE)


def find_tree(
    given: str | None, version: str | None, home_results: Path, short_run: bool = False
) -> tuple[Path, Round]:
    """Return the path and round of an existing tree. With `short_run`, a rehearsal's is first."""
    round = load_round(version) if version else None
    if not given:
        names = (REHEARSAL_TREE, TREE) if short_run else (TREE, REHEARSAL_TREE)
        round = round or round_with(home_results, *names) or newest_round()
        folder = home_results / round.name
        return folder / next((name for name in names if (folder / name).is_dir()), TREE), round
    root = Path(given)
    return root, round or round_of_runs(scenario_folders_in(root))
