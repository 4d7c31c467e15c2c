"""`mlc lint`."""

from __future__ import annotations

import os
from pathlib import Path

from mlc.catalog.lint import Finding, Linter
from mlc.catalog.registering import one_repo
from mlc.catalog.repos import Repo, library_path, load_repos, names_in, register
from mlc.cli.commands.scripts import some_scripts
from mlc.cli.parse.call import Call
from mlc.cli.render.listing import Result, answer, count, subject, text_flag
from mlc.errors import Error
from mlc.home import Home
from mlc_cache.drafts import scratch_folder


def lint(call: Call) -> Result:
    text = subject(call, "tags")
    is_path = os.sep in text or text in (".", "..") or (not call.target and os.path.exists(text))
    files, findings = _lint_path(call, Path(text)) if is_path else _lint_named(call, text)
    lines = (
        f"{f.path}:{f.line}: {f.message}" + (f.hint and f"\n  hint: {f.hint}") for f in findings
    )
    summary = f"{count(len(findings), 'problem')} in {count(files, 'file')} checked"
    failure = {"return": 1, "error": summary} if findings else {}
    result = answer(call, [f._asdict() for f in findings], "\n".join(lines), **failure)
    call.say(summary)
    return result


def _lint_named(call: Call, text: str) -> tuple[int, list[Finding]]:
    linter = Linter(call.home)
    files = linter.files
    repos = [repo.alias for repo in linter.catalog.repos]
    is_repo = text in repos and not (call.target or linter.catalog.search(text))
    if text and not is_repo:
        if text in repos:
            call.say(f"note: `{text}` is read as a script or tag; `--repo={text}` checks the repo")
        scripts = some_scripts(call, linter.catalog, text)
        files = [script.meta_path for script in scripts]
        files += {path for script in scripts for path, _ in script.extensions}
    elif name := text or text_flag(call, "repo"):
        files = [file for file in files if file.startswith(f"{one_repo(call.home, name).path}/")]
    return len(files), linter.check(files)


def _lint_path(call: Call, given: Path) -> tuple[int, list[Finding]]:
    """Check a repo, or a part of one, as if it were registered."""
    path = given.resolve()
    if not path.exists():
        raise Error(f"there is no {given}", hint="give a repo, a script's folder, or tags")
    folders = [path, *path.parents[:3]]
    root = next((folder for folder in folders if _holds_scripts_or_rows(folder)), None)
    known = [repo for repo in load_repos(call.home) if not repo.builtin]
    with scratch_folder() as scratch:
        home = call.home
        if root and not _is_known(root, known):
            home, uid = Home(scratch), Repo(str(root)).uid
            for other in [*(repo.path for repo in known if not uid or repo.uid != uid), root]:
                register(home, str(other))
        linter = Linter(home)
        files = [file for file in linter.files if Path(file).resolve().is_relative_to(path)]
        if not files:
            hint = "a script lies in REPO/script/NAME/meta.yaml"
            raise Error(f"{given} holds no script or extends file", hint=hint)
        return len(files), linter.check(files)


def _holds_scripts_or_rows(folder: Path) -> bool:
    names = (name for name in names_in(str(folder)) if (folder / name).is_dir())
    return any(name == "script" or name.lower() == "extends" for name in names)


def _is_known(root: Path, repos: list[Repo]) -> bool:
    is_library = (root / "script").resolve() == Path(library_path()).resolve()
    return is_library or any(root.samefile(repo.path) for repo in repos)
