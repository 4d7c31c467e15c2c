"""Every script of every repo, and the rule for which one a request means."""

from __future__ import annotations

import marshal

from mlc.catalog.index import index_repo
from mlc.catalog.repos import COMMUNITY, load_repos
from mlc.catalog.script import Script
from mlc.errors import Error, NotFound, UsageError, did_you_mean, nearest
from mlc.resolve.tags import is_uid, parse_tags
from mlc.resolve.values import split_commas
from mlc.resolve.variations import defines, unknown_variation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.catalog.index import Row
    from mlc.home import Home
    from mlc.resolve.tags import Selector
    from mlc.resolve.values import Data


class Catalog:
    def __init__(self, home: Home) -> None:
        self.repos = load_repos(home)
        self.warnings: list[str] = []
        self._by_tag: dict[str, list[Script]] = {}
        self._candidates: dict[tuple[str, str], list[Script]] = {}
        by_uid: dict[tuple[bool, str], Script] = {}
        extends: list[tuple[str, Row]] = []
        for repo in self.repos:
            own_meta, extensions = f"{repo.path}/meta.yaml", f"{repo.path}/extends/"
            for path, row in index_repo(home, repo).items():
                if path == own_meta:
                    repo.meta = marshal.loads(row[3])
                elif path.startswith(extensions):
                    extends.append((path, row))
                else:
                    # Of two scripts with one uid the later counts, but a broken one hides none.
                    uid = path if row[1] else row[2][0]
                    by_uid[repo.builtin, uid] = Script(repo, path, row)
        self.scripts = list(by_uid.values())
        for script in self.scripts:
            for tag in script.tags:
                self._by_tag.setdefault(tag, []).append(script)
        for path, row in extends:
            self._extend(path, row[1], marshal.loads(row[3]))

    def search(self, text: str) -> list[Script]:
        """As `find` does: scripts by alias, uid or tags. No text is every script."""
        selector = parse_tags(text)
        found = self._named(selector) or self._tagged(selector)
        return [s for s in found if all(defines(s.meta, name) for name in selector.variations)]

    def select(self, selector: Selector, repo: str = "") -> Script:
        return self.candidates(selector, repo)[0]

    def candidates(self, selector: Selector, repo: str = "") -> list[Script]:
        """The scripts that can serve a request, best first. There is at least one."""
        key = (str(selector), repo)
        if key not in self._candidates:
            self._candidates[key] = self._find_candidates(selector, repo)
        return self._candidates[key]

    def _find_candidates(self, selector: Selector, repo: str) -> list[Script]:
        if not selector.tags:
            raise UsageError("no script is named", hint="give its tags, as in `mlcr detect,os`")
        if repo and repo not in (aliases := [known.alias for known in self.repos]):
            raise UsageError(
                f"no repo `{repo}` is registered",
                hint=did_you_mean(repo, aliases) or "`mlc list repo` lists them",
            )
        scripts = self._tagged(selector) or self._named(selector)
        scripts = [script for script in scripts if not repo or script.repo.alias == repo]
        if not scripts:
            raise self._no_match(selector, repo)
        scripts.sort(key=lambda script: (script.repo.builtin, script.sort, script.path))
        names = selector.variations + selector.excluded

        def lacking(script: Script) -> list[str]:
            return [] if script.problem else [n for n in names if not defines(script.meta, n)]

        able = [script for script in scripts if not lacking(script)]
        if not able:
            closest = min(scripts, key=lambda script: len(lacking(script)))
            raise unknown_variation(closest.meta, lacking(closest)[0])
        return able

    def _tagged(self, selector: Selector) -> list[Script]:
        pools = [self._by_tag.get(tag, []) for tag in selector.tags]
        return [
            script
            for script in min(pools, key=len, default=self.scripts)
            if all(tag in script.tags for tag in selector.tags)
            and not any(tag in script.tags for tag in selector.without)
        ]

    def _named(self, selector: Selector) -> list[Script]:
        """Scripts by `ALIAS`, `UID` or `ALIAS,UID`."""
        words = selector.tags
        if selector.without or not (len(words) == 1 or (len(words) == 2 and is_uid(words[1]))):
            return []
        return [s for s in self.scripts if words[-1] in (s.alias, s.uid)]

    def _no_match(self, selector: Selector, repo: str) -> Error:
        where = f" in `{repo}`" if repo else ""
        unknown = [tag for tag in selector.tags if tag not in self._by_tag]
        mended = [
            (nearest(tag, self._by_tag, 1) or [tag])[0] if tag in unknown else tag
            for tag in selector.tags
        ]
        unreadable = [s.problem for s in self.scripts if s.problem and not any(s.tags)]
        if unknown and self._tagged(parse_tags(mended)):
            hint = f"did you mean `{','.join(mended)}`?"
        elif any(" " in tag for tag in unknown):
            hint = "separate tags with commas, not spaces"
        elif unreadable:
            hint = "if it is one that was not read, mend that file"
        else:
            hint = "`mlc list script` lists the scripts here"
        if not (repo or unreadable or any(known.alias == COMMUNITY for known in self.repos)):
            hint += f"\n`mlc pull repo {COMMUNITY}` adds the community's scripts"
        return NotFound(
            f"no script{where} has the tags `{selector}`",
            hint=hint,
            details=[f"not read: {problem}" for problem in unreadable[:3]],
        )

    def _extend(self, path: str, problem: str, content: Data) -> None:
        """Apply an extends file. A faulty one stops the scripts that it is meant for."""
        alias, variations = content.get("extends"), content.get("variations") or {}
        targets = [
            script for script in self.scripts if script.alias == alias and not script.problem
        ]
        if path.startswith(f"{self.repos[-1].path}/extends/"):
            # The library's own files adapt other repos' scripts, which may be absent or differ.
            for script in targets:
                if not script.repo.builtin:
                    script.extend(path, variations)
            return
        if not any(script.alias == alias for script in self.scripts):
            hint = did_you_mean(str(alias), (script.alias for script in self.scripts))
            problem = problem or f"{path} extends `{alias}`, which no script is called; {hint}"
            self.warnings.append(f"ignoring an extends file: {problem.strip('; ')}")
        if targets and not problem:
            for script in targets:
                script.extend(path, variations)
            problem = _unknown_part(path, variations, targets)
        for script in targets:
            script.problem = problem


def _unknown_part(path: str, variations: Data, targets: list[Script]) -> str:
    for key in variations:
        for part in split_commas(key):
            if not any(script.has_variation(part) for script in targets):
                known = (name for s in targets for name in s.meta["variations"] if "," not in name)
                hint = did_you_mean(part, known)
                problem = f"{path}: the row `{key}` names the unknown variation `{part}`"
                return f"{problem}; {hint}" if hint else problem
    return ""
