"""Checking a tree, then writing its reports and archive. The generator and the checker share it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from mlc_mlperf.errors import MlperfError, RequestError
from mlc_mlperf.rounds import Round
from mlc_mlperf.submission import official
from mlc_mlperf.submission.archive import write_archive
from mlc_mlperf.submission.checker import check_tree
from mlc_mlperf.submission.draft import Draft
from mlc_mlperf.submission.files import is_within
from mlc_mlperf.submission.options import CheckOptions, parse_options
from mlc_mlperf.submission.reports.summary import write_summaries
from mlc_mlperf.submission.reports.text import full_text
from mlc_mlperf.submission.verdict import TreeVerdict
from mlc_report.text import plural

FETCH = "fetch"
ARCHIVE = "submission.tar.gz"
SWITCHES = ("skip_compliance", "skip_power_check", "skip_calibration_check")


class CheckStep(Protocol):
    """The part of a script's step that `CheckCommand` uses."""

    @property
    def work_dir(self) -> Path: ...
    def print(self, text: str) -> None: ...
    def note(self, text: str) -> None: ...
    def log(self, text: str) -> None: ...
    def report(self, metrics: dict[str, float | int | str]) -> None: ...
    def download(self, urls: str, *, name: str) -> Path: ...


@dataclass(frozen=True)
class CheckCommand:
    root: Path
    round: Round
    options: CheckOptions
    output: Path
    archive: Path | None = None
    checkout: Path | None = None  # a checkout that holds MLCommons' checker
    checker_url: str = ""  # where to download that checker, if there is no checkout

    @classmethod
    def from_inputs(
        cls, inputs: Mapping[str, Any], root: Path, round: Round, cwd: Path
    ) -> CheckCommand:
        """Build it from the inputs that the generator's and the checker's scripts both declare."""
        words = [inputs["extra_checker_args"] or "", *(name for name in SWITCHES if inputs[name])]
        options = parse_options(
            " ".join(words),
            submitter=inputs["submitter"] or "",
            short_run=bool(inputs["short_run"]),
        )
        output = Path(inputs["output_dir"] or cwd)
        name, checker = inputs["submission_tar_file"], inputs["official_checker"]
        if inputs["mirror"] and checker != FETCH:
            raise RequestError("--mirror has no effect alone", hint="add --official_checker=fetch")
        url = official.archive_url(round, inputs["mirror"] or "") if checker == FETCH else ""
        packs = inputs["tar"] or (name and inputs["tar"] is None)
        return cls(
            root,
            round,
            options,
            output,
            archive=output / Path(name or ARCHIVE).expanduser() if packs else None,
            checkout=cwd / Path(checker).expanduser() if checker and checker != FETCH else None,
            checker_url=url,
        )

    def validate(self, *guarded: Path, reports: bool = True) -> None:
        """Refuse to write reports or an archive inside the submission or inside `guarded`."""
        targets = [self.output] if reports else []
        targets += [self.archive.parent] if self.archive else []
        for target in targets:
            for folder in (self.root, *guarded):
                if is_within(target, folder):
                    raise RequestError(
                        f"the reports would be written inside `{folder}`",
                        hint="give an --output_dir outside it, such as --output_dir=../reports",
                    )
            if target.exists() and not target.is_dir():
                raise RequestError(f"`{target}` is a file", hint="give --output_dir a folder")
        if self.checkout:
            official.find_program(self.checkout)

    @property
    def downloads(self) -> list[tuple[str, int | None]]:
        return [(self.checker_url, None)] if self.checker_url else []

    def settings(self) -> dict[str, str]:
        """Return the settings that a dry run shows."""
        shown = {
            "round": self.round.name,
            "submission": self.root,
            "reports": self.output,
            "archive": self.archive,
            "unchecked": " ".join(self.options.skips),
            "MLCommons' checker": self.checkout or self.checker_url or "not run",
        }
        return {label: str(value) for label, value in shown.items() if value}

    def run(self, step: CheckStep, draft: Draft | None = None) -> dict[str, str]:
        """Check the submission or its draft, and write the reports.

        Returns the script's exports, or raises if the tree is rejected.
        """
        verdict = check_tree(draft.root if draft else self.root, self.round, self.options)
        accepted = False
        try:
            self._run_official_checker(verdict, step)
            accepted = verdict.passed
        finally:
            # Report mlcrun's findings even if MLCommons' checker could not be fetched or run.
            if draft:
                verdict.root = draft.install_or_set_aside(accepted)
            paths = write_summaries(verdict, self.output, draft.changes if draft else ())
            step.print(full_text(verdict))
            in_place = verdict.root.samefile(self.root)
            step.print(f"{'Submission' if in_place else 'Set aside'}: {verdict.root}")
            step.print(f"Reports: {paths[0]} (also {', '.join(path.name for path in paths[1:])})")
            step.report({**verdict.counts()})
        if not accepted:
            raise self._rejection(verdict, paths[-1], in_place)
        return {
            "MLC_MLPERF_SUBMISSION_SUMMARY": str(paths[0]),
            "MLC_MLPERF_SUBMISSION_RESULTS": str(verdict.counts()["results"]),
            **self.pack(step),
        }

    def pack(self, step: CheckStep) -> dict[str, str]:
        exports = {"MLC_MLPERF_INFERENCE_SUBMISSION_DIR": str(self.root)}
        if self.archive:
            write_archive(self.root, self.archive, self.options.submitter)
            step.print(f"Archive: {self.archive}")
            exports["MLC_MLPERF_SUBMISSION_FILE"] = str(self.archive)
        return exports

    def with_checker_fetched(self, step: CheckStep) -> CheckCommand:
        if self.checkout or not self.checker_url:
            return self
        name = f"inference-{self.round.checker.revision[:8]}.tar.gz"
        archive = step.download(self.checker_url, name=name)
        return replace(self, checkout=official.unpack(archive, step.work_dir / "checker"))

    def _run_official_checker(self, verdict: TreeVerdict, step: CheckStep) -> None:
        if checkout := self.with_checker_fetched(step).checkout:
            source = self.round.checker.revision[:8] if self.checker_url else ""
            verdict.official = official.run_official(checkout, verdict, step.log, source)

    def _rejection(self, verdict: TreeVerdict, page: Path, in_place: bool) -> MlperfError:
        message = f"the submission has {plural(len(verdict.errors), 'problem')}"
        details, hint = [], f"the list is above, and in {page}"
        if not in_place:
            details = [f"{self.root} was not changed", f"the rejected tree is in {verdict.root}"]
            hint += (
                "\nthe rejected tree is only a copy: fix each file where it came from, in the "
                "results or in the submission, and generate again"
                "\n--run_checker=no writes the tree without checking it"
            )
        return MlperfError(
            message if verdict.errors else "MLCommons' checker rejects the submission",
            details=[*details, "no archive was written"] if self.archive else details,
            hint=hint,
        )


def refuse_upload(submitter_id: str | None) -> None:
    if submitter_id is not None:
        raise RequestError(
            "--submitter_id would upload the submission to MLCommons, and mlcrun never uploads",
            hint="add --tar=yes, read the report, and upload the archive on MLCommons' own page",
        )
