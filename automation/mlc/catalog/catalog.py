"""Every script of every repo, and the rule for which one a request means."""

from __future__ import annotations

import marshal

from mlc.catalog.index import index_repo
from mlc.catalog.repos import COMMUNITY, load_repos
from mlc.catalog.script import Extension, Script
from mlc.errors import Error, NotFound, UsageError, did_you_mean, nearest
from mlc.resolve.choices import CHOICE_VARIATIONS, with_choice_variations
from mlc.resolve.tags import is_uid, parse_tags
from mlc.resolve.variations import defines, unknown_variation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from mlc.catalog.offered_inputs import OfferedInputs
    from mlc.catalog.offers import Offer
    from mlc.home import Home
    from mlc.resolve.tags import Selector
    from mlc.resolve.values import Data


class Catalog:
    def __init__(self, home: Home) -> None:
        self.repos = load_repos(home)
        self.extensions: list[Extension] = []
        self.hidden: list[Script] = []  # each by a later script with its uid
        self._by_tag: dict[str, list[Script]] = {}
        self._candidates: dict[tuple[str, str], list[Script]] = {}
        self._offers: dict[str, list[Offer]] = {}
        self._offered: dict[Script, OfferedInputs] = {}
        self._faults: dict[str, str] = {}
        by_uid: dict[tuple[bool, str], Script] = {}
        complete, check = self._complete, self._extension_problem
        for repo in self.repos:
            own, extensions, scripts = index_repo(home, repo)
            for row in own.values():
                repo.meta = marshal.loads(row[3])
            self.extensions += (Extension(*file, repo.builtin) for file in extensions.items())
            for path, row in scripts.items():
                # Of two scripts with one uid the later counts, but a broken one hides none.
                key = (repo.builtin, path if row[1] else row[2][0])
                if key in by_uid:
                    self.hidden.append(by_uid[key])
                by_uid[key] = Script(repo, path, row, complete, check)
        self._has_users_extensions = not all(extension.builtin for extension in self.extensions)
        self.scripts = list(by_uid.values())
        for script in self.scripts:
            for tag in script.tags:
                self._by_tag.setdefault(tag, []).append(script)

    @property
    def warnings(self) -> list[str]:
        """The user's extends files whose script is absent, as its repo may be."""
        found = []
        for extension in self.extensions:
            alias = extension.alias
            if alias and not extension.builtin and all(s.alias != alias for s in self.scripts):
                hint = did_you_mean(alias, (script.alias for script in self.scripts))
                problem = f"{extension.path} extends `{alias}`, which no script is called; {hint}"
                found.append(f"ignoring an extends file: {problem.strip('; ')}")
        return found

    def check_extensions(self) -> None:
        """Refuse to run while an extends file cannot be read, since it may be meant for the run."""
        for extension in self.extensions:
            if extension.problem and not extension.alias:
                raise Error(
                    f"an extends file cannot be read: {extension.problem}",
                    hint="fix it, or move it out of `extends/`; `mlc lint` lists every problem",
                )

    def targets(self, extension: Extension) -> list[Script]:
        return [s for s in self.scripts if not s.own_problem and extension.applies_to(s)]

    def offers(self, tags: str) -> list[Offer]:
        """What the scripts with these tags offer, the built-in ones first."""
        if tags not in self._offers:
            from mlc.catalog.offers import offers_of, without_replaced

            scripts = self.tagged_with(tags)
            scripts.sort(key=lambda script: (not script.repo.builtin, script.sort))
            self._offers[tags] = without_replaced([o for s in scripts for o in offers_of(s)])
        return self._offers[tags]

    def tagged_with(self, tags: str) -> list[Script]:
        return self._tagged(parse_tags(tags))

    def drawn_tags(self) -> set[str]:
        """Every `choices_from` of every script."""
        metas = (s.own_meta for s in self.scripts if not s.own_problem and s.sealed)
        bodies = (body for meta in metas for body in (meta.get("inputs") or {}).values() if body)
        return {body["choices_from"] for body in bodies if body.get("choices_from")}

    def tags_drawn_on(self, script: Script) -> list[str]:
        """Those of a script's tags by which some input's `choices_from` finds it."""
        wanted = (set(parse_tags(text).tags) for text in self.drawn_tags())
        found = {tag for tags in wanted if tags.issubset(script.tags) for tag in tags}
        return [tag for tag in script.tags if tag in found]

    def offered_inputs(self, script: Script) -> OfferedInputs | None:
        """What a script draws from offers, if one of its inputs has `choices_from`."""
        return self._offered.get(script) if script.meta else None

    def flag_that_chooses(self, script: Script) -> str:
        """Such as `--size=small`, for the first input of any script that can choose this one."""
        for caller in self.scripts if script.own_meta.get("offers") else ():
            offered = self.offered_inputs(caller)
            for name, choices in offered.choices.items() if offered else ():
                for offer in choices.offers:
                    if offer.script is script:
                        return f"--{name}={choices.value_of(offer)}"
        return ""

    @property
    def unreadable(self) -> list[Script]:
        """The scripts whose tags are not known, since their meta file cannot be read."""
        return [script for script in self.scripts if script.own_problem and not any(script.tags)]

    def hider_of(self, script: Script) -> Script:
        """The script that counts in place of a hidden one."""
        return next(
            other
            for other in self.scripts
            if (other.uid, other.repo.builtin, other.own_problem)
            == (script.uid, script.repo.builtin, "")
        )

    def hiding(self, script: Script) -> str:
        """Say which script hides this one."""
        return f"{script.path} is hidden by {self.hider_of(script).path}, which has the same uid"

    def hidden_matching(self, selector: Selector, repo: str = "") -> list[Script]:
        """The hidden scripts that a request would otherwise find."""
        return [
            script
            for script in self.hidden
            if repo in ("", script.repo.alias)
            and (
                selector.tags == [script.alias] or all(tag in script.tags for tag in selector.tags)
            )
            and not any(tag in script.tags for tag in selector.without)
        ]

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
            lack = unknown_variation(closest.meta, lacking(closest)[0])
            hidden = self.hidden_matching(selector, repo)
            lack.details += [self.hiding(script) for script in hidden if not lacking(script)]
            if CHOICE_VARIATIONS in closest.meta:
                lack.hint += "".join(f"\nnot read: {s.own_problem}" for s in self.unreadable[:3])
            raise lack
        return able

    def _tagged(self, selector: Selector) -> list[Script]:
        pools = [self._by_tag.get(tag, []) for tag in selector.tags]
        wanted, unwanted = set(selector.tags), set(selector.without)
        return [
            script
            for script in min(pools, key=len, default=self.scripts)
            if wanted.issubset(script.tags) and unwanted.isdisjoint(script.tags)
        ]

    def _named(self, selector: Selector) -> list[Script]:
        """Scripts by `ALIAS`, `UID` or `ALIAS,UID`."""
        words = selector.tags
        if selector.without or not (len(words) == 1 or (len(words) == 2 and is_uid(words[1]))):
            return []
        return [s for s in self.scripts if words[-1] in (s.alias, s.uid)]

    def _no_match(self, selector: Selector, repo: str) -> Error:
        where = f" in `{repo}`" if repo else ""
        if hidden := self.hidden_matching(selector, repo):
            return NotFound(
                f"the script with the tags `{selector}` cannot run: {self.hiding(hidden[0])}",
                hint=f"give one of them another `uid`, in {hidden[0].meta_path} for instance",
            )
        unknown = [tag for tag in selector.tags if tag not in self._by_tag]
        corrected = [
            (nearest(tag, self._by_tag, 1) or [tag])[0] if tag in unknown else tag
            for tag in selector.tags
        ]
        unreadable = [script.own_problem for script in self.unreadable]
        if meant := self._with_underscores(selector):
            hint = f"a variation starts with `_`: did you mean `{meant}`?"
        elif unknown and self._tagged(parse_tags(corrected)):
            hint = f"did you mean `{','.join(corrected)}`?"
        elif any(" " in tag for tag in unknown):
            hint = "separate tags with commas, not spaces"
        elif unreadable:
            hint = "if it is one that was not read, fix that file"
        else:
            hint = "`mlc list script` lists the scripts here"
        if not (repo or unreadable or any(known.alias == COMMUNITY for known in self.repos)):
            hint += f"\n`mlc pull repo {COMMUNITY}` adds the community's scripts"
        return NotFound(
            f"no script{where} has the tags `{selector}`",
            hint=hint,
            details=[f"not read: {problem}" for problem in unreadable[:3]],
        )

    def _with_underscores(self, selector: Selector) -> str:
        """Return the request with `_` before the tags that are one script's variations, if any."""
        for script in self._by_tag.get(selector.tags[0], ()):
            others = [tag for tag in selector.tags if tag not in script.tags]
            if others and not script.problem and all(defines(script.meta, tag) for tag in others):
                return ",".join(f"_{w}" if w in others else w for w in str(selector).split(","))
        return ""

    def _complete(self, script: Script) -> tuple[Data, tuple[tuple[str, Data], ...]]:
        """Add to a script's meta what other files say. A script that needs none pays nothing."""
        meta, extensions = script.own_meta, self._extensions_of(script)
        if extensions:
            from mlc.catalog.extensions import with_rows

            meta = with_rows(meta, extensions)
        inputs = meta.get("inputs") if meta.get("sealed") else None
        bodies = [body for body in inputs.values() if body] if inputs else []
        outside: Iterable[tuple[str, str]] = ()
        if any(body.get("choices_from") for body in bodies):
            from mlc.catalog.offered_inputs import OfferedInputs

            offered = self._offered[script] = OfferedInputs(meta, self.offers)
            meta, outside = offered.completed_meta(), offered.outside_values()
        if any(body.get("as_variation") for body in bodies):
            meta = with_choice_variations(meta, script.own_meta.get("variations") or (), outside)
        return meta, tuple((extension.path, extension.rows) for extension in extensions)

    def _extensions_of(self, script: Script) -> list[Extension]:
        return [extension for extension in self.extensions if extension.applies_to(script)]

    def _extension_problem(self, script: Script) -> str:
        """Return the problem of an extends file that applies to this script, if any."""
        for extension in self._extensions_of(script) if self._has_users_extensions else ():
            if extension.path not in self._faults and not extension.builtin:
                self._faults[extension.path] = extension.problem or self._unknown_part(extension)
            if self._faults.get(extension.path):
                return self._faults[extension.path]
        return ""

    def _unknown_part(self, extension: Extension) -> str:
        from mlc.catalog.extensions import unknown_part

        # Only a part that the named scripts lack makes it worth reading every script's meta.
        named = [s for s in self.scripts if s.alias == extension.alias and not s.own_problem]
        if not unknown_part(extension, named, self.unreadable):
            return ""
        return unknown_part(extension, self.targets(extension), self.unreadable)
