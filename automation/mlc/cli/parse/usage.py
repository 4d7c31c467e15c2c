"""What each command takes. Checking flags, help, completion and the reference all read this."""

from __future__ import annotations

from mlc.cli.parse.call import as_typed
from mlc.errors import UsageError
from mlc.resolve import engine_flags
from mlc.resolve.values import is_false, is_true

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.cli.parse.call import Call


class Usage:
    """What one command takes, and its line of help."""

    def __init__(
        self, words: str, summary: str, flags: dict[str, str] | None = None, runs: bool = False
    ) -> None:
        self.words = words
        self.summary = summary
        # By how each is typed, as in `--depth=N` or `--force, -f`.
        self.flags = flags or {}
        # Whether the flags of `run`, and the script's own, are taken too.
        self.runs = runs

    @property
    def placeholders(self) -> dict[str, str]:
        """Map each flag's name to the placeholder of its value, which is empty for a switch."""
        spellings = (spelling for typed in self.flags for spelling in typed.split(", "))
        return dict(spelling.lstrip("-").partition("=")[::2] for spelling in spellings)


COMMON = {
    "--json, -j": "Print the result as JSON",
    "--quiet": "Never ask",
    "--silent, -s": "Print only the result, warnings and errors",
    "--verbose, -v": "Show a traceback with an error",
    "--help, -h": "Describe the command",
}
_TYPED = {name: f"--{name}={word}" for name, word in engine_flags.PLACEHOLDERS.items()}
RUN_FLAGS, OPEN_RUN_FLAGS = (
    {_TYPED.get(name, f"--{name}"): text for name, text in flags.items()}
    for flags in (engine_flags.FOR_EVERY_SCRIPT, engine_flags.FOR_OPEN_SCRIPTS)
)

FORCE = {"--force, -f": "Do not ask"}
PATH_ONLY = {"--path_only, -p": "Print only paths, as it does anyway"}
_SCRIPTS = {
    "--tags=TAGS": "The same as the bare word: tags, an alias or a uid",
    "--repo=REPO": "Only this repo's scripts (`builtin` for the built-in ones)",
}
_BY_NAME = {"--uid=UID, --alias=NAME": "The same as the bare word"}
_BY_ITEM = {"--item=NAME": "The same as the bare word"}
_ENTRIES = {"--tags=TAGS, --uid=UID": "The same as the bare word: tags, a uid or a folder's name"}
_EXPERIMENTS = {
    "--tags=TAGS, --uid=UID": "The same as the bare word: tags, labels, a name or a uid"
}
_COPY = {
    "--src_tags=TAGS": "Instead of SOURCE",
    "--repo=REPO": "The repo that holds the source",
}
_KEEP_RIVAL = {"--ignore_on_conflict": "Let a registered repo with the same uid stay instead"}
_LINT = Usage(
    "[TAGS|PATH]",
    "Find mistakes in meta.yaml and extends files; exit 1 on any",
    {**_SCRIPTS, "--all": "Every script, as with no word"},
)

# The commands that hand a run to a target are in `target_usage.py`, which takes longer to load.
USAGE = {
    ("run", "script"): Usage("TAGS", "Run a script and its dependencies", runs=True),
    ("help", "script"): Usage("TAGS", "Describe a script's flags and variations", _SCRIPTS),
    ("graph", "script"): Usage(
        "TAGS",
        "Draw the graph that a request resolves to",
        {"--format=mermaid|dot": "The graph's language; by default Mermaid"},
        runs=True,
    ),
    ("test", "script"): Usage(
        "TAGS",
        "Make the runs listed under a script's `tests`",
        {
            "--test_input_index=N": "Only the Nth item of `run_inputs`, or with `N+` from it on",
            "--test_input_id=ID": "Only the item with this `id`",
        },
        runs=True,
    ),
    ("find", "script"): Usage(
        "TAGS", "Print the paths of scripts", {**_SCRIPTS, **_BY_NAME, **PATH_ONLY}
    ),
    ("list", "script"): Usage("[TAGS]", "List scripts with their repos and tags", _SCRIPTS),
    ("show", "script"): Usage(
        "TAGS", "Show a script's dependencies and exports", {**_SCRIPTS, **_BY_NAME}
    ),
    ("add", "script"): Usage(
        "[REPO:]NAME",
        "Make a script from a template, in `local` unless a repo is named",
        {
            "--tags=TAGS, --new_tags=TAGS": "The new script's tags; by default its name",
            "--template_tags=TAGS": "The script to start from; by default `template,generic`",
            **_BY_ITEM,
        },
    ),
    ("cp", "script"): Usage(
        "SOURCE [REPO:]NAME",
        "Copy a script, with a new uid",
        {"--tags=TAGS, --new_tags=TAGS": "The copy's tags; by default its name", **_COPY},
    ),
    ("mv", "script"): Usage(
        "SOURCE [REPO:]NAME",
        "Rename a script or move it to another repo, keeping its uid",
        {"--tags=TAGS, --new_tags=TAGS": "New tags; by default they stay", **_COPY},
    ),
    ("rm", "script"): Usage("[REPO:]NAME", "Delete a script", {**_SCRIPTS, **_BY_ITEM, **FORCE}),
    ("doc", "script"): Usage(
        "TAGS",
        "Write a script's README.md from its meta.yaml and info.md",
        {
            **_SCRIPTS,
            "--all": "Every script of your repos",
            "--print": "Print the page instead, as for a built-in script",
            "--force, -f": "Replace a README that was not generated",
        },
    ),
    ("lint", "script"): _LINT,
    ("pull", "repo"): Usage(
        "[OWNER@NAME|URL]",
        "Clone or update a repo and its `deps`; with no name, update all",
        {
            "--url=URL": "The same as the bare word",
            "--branch=NAME": "The branch to follow",
            "--checkout=REVISION": "A branch, tag or commit to check out",
            "--tag=NAME": "A tag to check out",
            "--pat=TOKEN": "An access token for this command; it is not stored",
            "--ssh": "Clone over SSH",
            "--force, -f": "Stash local changes, pull and apply them again",
            "--shallow": "The same as `--depth=1`",
            "--depth=N": "Clone only the last N commits; a full clone stays full",
            "--extra_git_args=TEXT": "Further arguments for `git clone`",
            **_KEEP_RIVAL,
        },
    ),
    ("add", "repo"): Usage(
        "PATH|NAME", "Register a folder in place, or start a new repo in the home", _KEEP_RIVAL
    ),
    ("list", "repo"): Usage("[NAME]", "List the registered repos"),
    ("find", "repo"): Usage("NAME", "Print a repo's path, by alias, uid or URL", PATH_ONLY),
    ("show", "repo"): Usage("[NAME]", "Show a repo's remote, branch and local changes"),
    ("rm", "repo"): Usage(
        "NAME",
        "Unregister a repo, and delete it if it lies directly in the home",
        {"--force, -f": "Do not ask about work that exists nowhere else"},
    ),
    ("list", "cache"): Usage("[TAGS]", "List cache entries with size, age and last use", _ENTRIES),
    ("find", "cache"): Usage("TAGS", "Print the paths of entries", {**_ENTRIES, **PATH_ONLY}),
    ("show", "cache"): Usage("TAGS", "Show entries' tags, owners and exports", _ENTRIES),
    ("rm", "cache"): Usage(
        "[TAGS]",
        "Delete entries; with no tags, all of them",
        {**_ENTRIES, **FORCE, "--all": "Every entry, as with no tags"},
    ),
    ("prune", "cache"): Usage(
        "[TAGS]",
        "Delete expired and unfinished entries, and downloads that nothing uses",
        {
            **_ENTRIES,
            "--older_than=AGE": "Also entries not used for this long, such as `30d`",
            "--max_size=SIZE": "Also the least recently used, until the rest fit, such as `50GB`",
            "--dry_run": "Only say what would go",
            "--force, -f": "Accepted; `prune` never asks",
        },
    ),
    ("mark-tmp", "cache"): Usage("TAGS", "Hide entries from runs, keeping their files", _ENTRIES),
    ("export", "cache"): Usage(
        "FILE [TAGS]",
        "Write a request's downloads to one file, for a machine with no network",
        {
            "--from_lock=FILE|ID": "Take the request from a lock, or from a run: its id or `last`",
            "--force, -f": "Replace FILE",
        },
        runs=True,
    ),
    ("import", "cache"): Usage("FILE", "Take an exported file's downloads into this home"),
    ("list", "run"): Usage(
        "[ID]", "List run records, the newest last", {"--last=N": "Only the last N"}
    ),
    ("show", "run"): Usage(
        "[ID]",
        "Show a run's steps, metrics and logs; by default the newest run's",
        {"--logs": "Print every log in full", "--step=NAME": "Print this script's logs in full"},
    ),
    ("rm", "run"): Usage(
        "[ID]",
        "Delete run records; with no id, all. Results and the cache stay",
        {
            "--older_than=AGE": "Only those that began this long ago, such as `30d`",
            **FORCE,
            "--all": "Every record, as with no id",
        },
    ),
    ("list", "experiment"): Usage("[TAGS]", "List experiments", _EXPERIMENTS),
    ("find", "experiment"): Usage(
        "TAGS", "Print the paths of experiments", {**_EXPERIMENTS, **PATH_ONLY}
    ),
    ("show", "experiment"): Usage(
        "[TAGS]",
        "Show experiments' rows; by default the newest one's",
        {**_EXPERIMENTS, "--csv=PATH, --html=PATH": "Export the rows"},
    ),
    ("rm", "experiment"): Usage(
        "[TAGS]",
        "Delete experiments; with no tags, all of them",
        {**_EXPERIMENTS, **FORCE, "--all": "Every experiment, as with no tags"},
    ),
    ("replay", ""): Usage(
        "FILE|ID",
        "Repeat a run from its lock, its id or `last`, and name what differs",
        {"--strict": "Fail if anything differs"},
        runs=True,
    ),
    ("lint", ""): _LINT,
    ("doctor", ""): Usage(
        "[LOG]",
        "Check this machine, or explain the failure in a log",
        {"--status=N": "The exit status that goes with the log"},
    ),
    ("test", "core"): Usage("", "Check that the engine can run and cache a script"),
    ("reindex", ""): Usage("[TARGET]", "Rebuild the index of scripts, which is never required"),
    ("completion", ""): Usage(
        "bash|zsh|fish",
        "Print a shell's completion script",
        {"--line=TEXT": "Print the words that complete this line; that script calls it"},
    ),
    ("help", ""): Usage("[ACTION [TARGET]]", "Describe the commands"),
}


def check_typed(call: Call) -> None:
    """Refuse the words and flags that a command does not take. A run checks its own."""
    usage = USAGE.get((call.action, call.target))
    if not usage or usage.runs:
        return
    placeholders = {**dict.fromkeys(engine_flags.COMMON_FLAGS, ""), **usage.placeholders}
    call.accept(*placeholders)
    for name, value in call.flags.items():
        if placeholders[name] and value is True:
            from mlc.cli.parse.mistakes import missing_value

            raise missing_value(call.typed, name, placeholders[name])
        if not (placeholders[name] or is_true(value) or is_false(value)):
            flag = as_typed(name)
            raise UsageError(
                f"`{flag}` is a switch, but is given `{value}`",
                hint=f"write `{flag}` alone, or give it `yes` or `no`",
            )
    if call.words and not usage.words:
        raise UsageError(f"`{call.command}` takes no name", hint=f"leave out `{call.words[0]}`")
