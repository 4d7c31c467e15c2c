"""Shell completion. Each shell hands over the line up to the cursor, and shows what comes back."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from mlc.catalog.catalog import Catalog
from mlc.catalog.manual import flags_of, variations_of
from mlc.catalog.repos import load_repos
from mlc.catalog.script import Script
from mlc.cli.dispatch import split_command
from mlc.cli.parse.call import Call
from mlc.cli.parse.command_table import SHORT_COMMANDS
from mlc.cli.parse.target_usage import EVERY_USAGE
from mlc.cli.parse.usage import COMMON, OPEN_RUN_FLAGS, RUN_FLAGS
from mlc.cli.render.listing import Result, answer, report, subject
from mlc.errors import Error, UsageError
from mlc.home import Home
from mlc.resolve.tags import parse_tags
from mlc_cache.entries import read_entry

PROGRAMS = " ".join(["mlc", "mlcflow", "cm", *SHORT_COMMANDS])
SHELLS = {
    # Bash breaks words at `=`, `:` and `@`, and replaces only the last piece, which is "$2".
    "bash": r"""_mlc_complete() {
    local line="${COMP_LINE:0:COMP_POINT}" found
    local word="${line##* }"
    local kept="${word%"$2"}"
    COMPREPLY=()
    while IFS= read -r found; do
        COMPREPLY+=("${found#"$kept"}")
    done < <(mlc completion --line="$line" 2>/dev/null)
    case "${COMPREPLY[0]}" in *[=.,]) compopt -o nospace 2>/dev/null ;; esac
    return 0
}
complete -o default -F _mlc_complete PROGRAMS""",
    "zsh": r"""_mlc_complete() {
    local -a found
    found=(${(f)"$(mlc completion --line="${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)"})
    if (( $#found )); then
        compadd -S '' -- ${(M)found:#*[=.,]}
        compadd -- ${found:#*[=.,]}
    else
        compset -P 1 '*='
        _files
    fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _mlc_complete PROGRAMS""",
    "fish": r"""function __mlc_complete
    set -l found (mlc completion --line=(commandline -cp | string collect) 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path (commandline -ct)
    end
end
for program in PROGRAMS
    complete -c $program -f -a '(__mlc_complete)'
end""",
}


def completion(call: Call) -> Result:
    if "line" in call.flags:
        found = candidates(call.home, str(call.flags["line"]))
        return answer(call, found, "\n".join(found))
    shell = subject(call, needed="bash|zsh|fish").lower()
    if shell not in SHELLS:
        raise UsageError(f"there is no completion for `{shell}`", hint="choose bash, zsh or fish")
    text = SHELLS[shell].replace("PROGRAMS", PROGRAMS)
    return report(call, {"return": 0, "text": text}, text)


def candidates(home: Home, line: str) -> list[str]:
    """Return the words that could replace the line's last one, which may be empty."""
    *before, current = line.lstrip().split(" ")
    program, *arguments = [word.strip("'\"") for word in before if word] or [""]
    arguments = [*SHORT_COMMANDS.get(os.path.basename(program), ()), *arguments]

    def continuing(start: str) -> list[str]:
        return sorted({w for w in _Line(home, arguments).options(start) if w.startswith(start)})

    try:
        found = continuing(current)
        # After a sole match the shell would type a space, although more tags could follow.
        if len(found) == 1 and found[0][-1] not in "=." and continuing(f"{found[0]},"):
            found.append(f"{found[0]},")
    except Error:
        return []
    return found


class _Line:
    """A command line that is being typed."""

    def __init__(self, home: Home, arguments: list[str]) -> None:
        self.home = home
        self.words = [word for word in arguments if not word.startswith("-")]
        self.flags = dict(word[2:].partition("=")[::2] for word in arguments if word[:2] == "--")

    def options(self, current: str) -> Iterable[str]:
        if not self.words:
            return [
                *(action for action, _ in EVERY_USAGE),
                *(["--help", "--version"] if current else []),
            ]
        targets = [target for action, target in EVERY_USAGE if action == self.words[0] and target]
        if targets and len(self.words) == 1 and not current.startswith("-"):
            return targets
        self.action, self.target, rest = split_command(self.words)
        self.tags = self.flags.get("tags") or "".join(rest[:1])
        flag, equals, value = current.partition("=")
        if current.startswith("-"):
            return (
                [f"{flag}={v}" for v in self._values(flag[2:], value)] if equals else self._flags()
            )
        return [] if rest else self._names(current)

    def _names(self, current: str) -> Iterable[str]:
        if self.action == "completion":
            return SHELLS
        if self.action == "add":
            return []
        if self.target == "repo":
            return [repo.alias for repo in load_repos(self.home)]
        if self.target == "run":
            return _listed(self.home.runs)
        if self.target == "cache":
            entries = (read_entry(f"{self.home.cache}/{name}") for name in _listed(self.home.cache))
            return _next_tags(current, [entry.tags for entry in entries if entry])
        return self._script_tags(current) if self.target == "script" else []

    def _script_tags(self, current: str) -> list[str]:
        done, comma, last = current.rpartition(",")
        selector = parse_tags(done)
        scripts = Catalog(self.home).search(",".join(selector.tags))
        found = _next_tags(",".join([*selector.tags, ""]), [script.tags for script in scripts])
        names = [word.rpartition(",")[2] for word in found]
        if selector.tags and (len(scripts) == 1 or last.startswith("_")):
            for script in (script for script in scripts if not script.problem):
                variations = variations_of(script.meta)
                filled = {v.group for v in variations if v.name in selector.variations} - {""}
                offered = (v.name for v in variations if v.group not in filled)
                names += [f"_{n.rstrip('#')}" for n in offered if n not in selector.variations]
        return [f"{done}{comma}{name}" for name in names]

    def _scripts(self) -> list[Script]:
        """Return the scripts whose own flags the command would take."""
        if not self.tags or not EVERY_USAGE[self.action, self.target].runs:
            return []
        scripts = Catalog(self.home).candidates(parse_tags(self.tags), self.flags.get("repo", ""))
        return [script for script in scripts if not script.problem]

    def _flags(self) -> list[str]:
        usage = EVERY_USAGE[self.action, self.target]
        typed = [one for text in {**usage.flags, **COMMON} for one in text.split(", ")]
        for script in self._scripts():
            typed += [flag.usage for flag in flags_of(script.meta)]
            typed += () if script.sealed else OPEN_RUN_FLAGS
        typed += [*RUN_FLAGS, "--env.", "--adr."] if usage.runs else []
        words = {re.sub(r"([=.]).*", r"\1", text) for text in typed}
        return [word for word in words if not {f"{word}=", f"{word}."} & words]

    def _values(self, name: str, current: str) -> Iterable[str]:
        if name == "tags":
            return self._names(current)
        if name == "repo":
            return [repo.alias for repo in load_repos(self.home)]
        placeholder = EVERY_USAGE[self.action, self.target].placeholders.get(name, "")
        if "|" in placeholder and placeholder.islower():
            return placeholder.split("|")
        flags = (flag for script in self._scripts() for flag in flags_of(script.meta))
        return [
            choice
            for flag in flags
            if name in (flag.name, *flag.aliases)
            for choice in flag.choices
        ]


def _next_tags(current: str, tag_lists: list[list[str]]) -> list[str]:
    """Return the typed tags followed by each tag that can come next."""
    done, comma, _ = current.rpartition(",")
    typed = set(filter(None, done.split(",")))
    fitting = (tags for tags in tag_lists if typed.issubset(tags))
    return [f"{done}{comma}{tag}" for tags in fitting for tag in tags if tag not in typed]


def _listed(folder: str) -> list[str]:
    return os.listdir(folder) if os.path.isdir(folder) else []
