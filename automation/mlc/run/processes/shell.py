"""Running a script's shell file under a wrapper that exports its variables."""

from __future__ import annotations

import codecs
import os

from mlc.errors import Error
from mlc.resolve.templates import is_lone_sign, is_plain_text, split_verbatim
from mlc.resolve.values import as_list, strings_in
from mlc.run.processes.process import run_process
from mlc_cache.files import list_folder, read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator, Mapping

    from mlc.resolve.values import Data
    from mlc.run.frame import Frame

ENV_FILE = "tmp-run-env.out"  # where a run file writes its exports
# The wrapper travels in variables, which are neither stored nor shown by `ps`. Linux allows
# each 128 kB, and a character may take four bytes.
_PIECE_LENGTH = 30_000
# Bash and the loader act on these, and on many names that have no underscore.
_READ_AS_BASH_STARTS = ("_", "BASH", "DYLD_", "GCONV_", "GLIBC_", "LC_", "LD_", "MALLOC_", "POSIX")
_HOST_KEYS = ("OS_FLAVOR", "OS_VERSION", "OS_FLAVOR_LIKE", "OS_TYPE", "PLATFORM_FLAVOR")


def find_run_file(folder: str, name: str, env: Data) -> str | None:
    """The most specific of `NAME-FLAVOR-VERSION-ARCH.sh` … `NAME.sh` that exists."""
    if not any(file.startswith(f"{name}-") for file in list_folder(folder)) and "/" not in name:
        return f"{folder}/{name}.sh" if os.path.isfile(f"{folder}/{name}.sh") else None
    flavor, version, like, kind, arch = (str(env.get(f"MLC_HOST_{key}", "")) for key in _HOST_KEYS)
    suffixes = [(flavor, version, arch), (flavor, version), (flavor, arch), (flavor,)]
    suffixes += [(like, arch), (like,), (kind, arch), (kind,), (arch,), ()]
    stems = dict.fromkeys("-".join(filter(None, (name, *parts))) for parts in suffixes)
    return next((path for stem in stems if os.path.isfile(path := f"{folder}/{stem}.sh")), None)


def run_file_of(frame: Frame) -> str | None:
    """A script may have no run file, unless its meta names one."""
    name = frame.meta.get("script_name")
    path = find_run_file(frame.script.path, name or "run", frame.env)
    if name and path is None:
        raise Error(f"`{frame.script.alias}` has no {name}.sh", hint="check its `script_name`")
    return path


def quoted(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"


def export_lines(
    env: Data, verbatim: Collection[str] | None, authored: Collection[str] = (), code: str = ""
) -> Iterator[str]:
    """One `export` a key, in sorted order. Bash reads each value, but for the `verbatim` parts.

    With None, every value is verbatim. An `authored` value has no such parts. `code` is what the
    scripts' own text came from.
    """
    for key, value in sorted(env.items()):
        name, separator, tail = key, ":", ""
        if key[:1] == "+":
            name, separator = _name_and_separator(key, value)
            tail = f'"${{{name}:+{separator}${{{name}}}}}"'
        if not (name.isidentifier() and name.isascii()):
            continue
        text = _as_exported(value, separator)
        if tail and not text:
            continue
        if verbatim is None or not _is_read_by_bash(text):
            yield f"export {name}={quoted(text)}{tail}"
        else:
            yield from _interpreted(name, text, tail, () if text in authored else verbatim, code)


def with_extended_variables(environ: Mapping[str, str], env: Data) -> dict[str, str]:
    """`environ` with the items of each key like `+PATH` in front, as a run file gets them."""
    variables = dict(environ)
    for key in sorted(key for key in env if key[:1] == "+"):
        name, separator = _name_and_separator(key, env[key])
        if name.isidentifier() and (text := _as_exported(env[key], separator)):
            variables[name] = separator.join(filter(None, (text, variables.get(name))))
    return variables


def _name_and_separator(key: str, value: object) -> tuple[str, str]:
    """`+PATH` extends `PATH` with colons, and `+ CFLAGS` extends `CFLAGS` with spaces."""
    if not isinstance(value, list):
        raise Error(f"`{key}` must hold a list, not `{value}`", hint="write it as `[ITEM]`")
    name = key[1:]
    if name and not name[0].isalnum() and name[0] != "_":
        return name[1:], name[0]
    return name, ":"


def _interpreted(
    name: str, text: str, tail: str, verbatim: Collection[str], code: str
) -> Iterator[str]:
    """Export a value that bash expands. Verbatim parts go in by variable, so they stay text."""
    pieces = split_verbatim(text, verbatim, code)
    value = ""
    for place, piece in enumerate(pieces):
        if place % 2:
            yield f"_mlc_{place}={quoted(piece)}"
            value += f"${{_mlc_{place}}}"
        else:
            # A lone backslash at the end would escape what follows it.
            lone = (len(piece) - len(piece.rstrip("\\"))) % 2
            value += piece.replace('"', '\\"') + "\\" * lone
    # Under `eval`, a value that bash cannot parse spoils only its own variable.
    yield "eval " + quoted(f'export {name}="{value}"{tail}')


def run_shell_file(frame: Frame, path: str, env: Data, cwd: str) -> int:
    session = frame.session
    session.secrets.learn(env)
    session.keep_verbatim(frame.script.path)
    prefix = [str(line) for line in as_list(frame.scope.state.get("script_prefix"))]
    debugged = frame.request.switch("debug_script") or _has_debug_tags(frame)
    direct = {} if prefix or debugged else _needing_no_shell(env, frame.script.sealed)
    lines = [
        f"cd -- {quoted(cwd)} || exit",
        *prefix,
        *_exports(frame, {key: value for key, value in env.items() if key not in direct}),
        f". {quoted(_without_windows_marks(frame, path))}",
    ]
    wrapper = "\n".join(lines)
    if debugged:
        session.say("note", f"the wrapper of `{frame.script.alias}`:\n{wrapper}")
    starts = range(0, len(wrapper), _PIECE_LENGTH)
    pieces = {f"_MLC_WRAPPER_{start}": wrapper[start : start + _PIECE_LENGTH] for start in starts}
    command = f'eval "unset {" ".join(pieces)}; {"".join(f"${{{name}}}" for name in pieces)}"'
    variables = {**session.environ, **direct, **pieces}
    return run_process(frame, ["bash", "-c", command, path], variables)


def _has_debug_tags(frame: Frame) -> bool:
    return set(frame.session.debug_tags.split(",")) <= set(frame.script.tags)


def _needing_no_shell(env: Data, all_verbatim: bool) -> dict[str, str]:
    """The variables that bash can simply inherit, which costs it a fifth of what `export` does.

    There are none if it has a value to read, since that must see only the variables before it.
    """
    texts = env.values() if is_plain_text(env) else map(_as_exported, env.values())
    if not all_verbatim and _is_read_by_bash("".join(texts)):
        return {}
    extended = "".join(key for key in env if key[:1] == "+")
    return {
        key: value
        for key, value in env.items()
        if _CAN_BE_INHERITED[key]
        and type(value) is str
        and len(value) < _PIECE_LENGTH
        and key not in extended
    }


class _CanBeInherited(dict[str, bool]):
    """Whether bash takes a variable of this name as it is. Each step asks this of all env."""

    def __missing__(self, key: str) -> bool:
        is_name = "_" in key and key.isidentifier() and key.isascii()
        return self.setdefault(key, is_name and not key.startswith(_READ_AS_BASH_STARTS))


_CAN_BE_INHERITED = _CanBeInherited()


def _is_read_by_bash(text: str) -> bool:
    return "$" in text or "\\" in text or "`" in text


def _as_exported(value: object, separator: str = ":") -> str:
    return separator.join(map(str, value)) if isinstance(value, list) else str(value)


def _exports(frame: Frame, env: Data) -> Iterator[str]:
    if frame.script.sealed:
        return export_lines(env, None)
    session = frame.session
    has_lone_sign = any(map(is_lone_sign, tuple(session.verbatim)))
    code = "\n".join(
        os.fsdecode(text)
        for script in (tuple(session.open_scripts.values()) if has_lone_sign else ())
        for name, text in session.contents.texts(script).items()
        if name.endswith((".py", ".yaml", ".json"))
    )
    return export_lines(env, session.verbatim, _texts_in_meta(frame), code)


def _texts_in_meta(frame: Frame) -> set[str]:
    """Return the texts in the meta of a script and its callers, which bash always expands."""
    verbatim, texts = frame.session.verbatim, set[str]()
    caller: Frame | None = frame
    while verbatim and caller:
        texts.update(strings_in(caller.script.meta))
        caller = caller.parent
    return texts - verbatim


def _without_windows_marks(frame: Frame, path: str) -> str:
    """Return the file to run: for one with a BOM or CRLF, a converted copy in a scratch folder."""
    text = read_bytes(path)
    if b"\r\n" not in text and not text.startswith(codecs.BOM_UTF8):
        return path
    folder, mirror = os.path.dirname(path), frame.session.record.scratch_folder(frame.node)
    for name in os.listdir(folder):
        if name.endswith(".sh"):
            text = read_bytes(f"{folder}/{name}").removeprefix(codecs.BOM_UTF8)
            with open(f"{mirror}/{name}", "wb") as file:
                file.write(text.replace(b"\r\n", b"\n"))
            os.chmod(f"{mirror}/{name}", 0o755)
        else:
            os.symlink(f"{folder}/{name}", f"{mirror}/{name}")
    return f"{mirror}/{os.path.basename(path)}"


def parse_exports(content: bytes) -> dict[str, str]:
    """`KEY=value` lines, as a run file writes them. Quotes are part of the value."""
    pairs = (line.partition("=") for line in os.fsdecode(content).split("\n"))
    return {key.strip(): value.strip() for key, equals, value in pairs if equals and key.strip()}
