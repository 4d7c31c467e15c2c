"""Checks a plug-in's code by parsing it, since its imports may not be installed yet."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.code import SEE_REFERENCE, lacks_function
from mlc_mlperf.plugins import Plugin
from mlc_mlperf.plugins.facts import bad_fact

PACKAGE = Path(__file__).parent.parent


def locate_code(plugin: Plugin, code: str) -> str:
    """Return the full path of a plug-in's file, or the name of a shared module unchanged."""
    return str(Path(plugin.folder, code)) if code.endswith(".py") else code


def check_code(plugin: Plugin, key: str, code: str, signatures: Iterable[str]) -> None:
    """Check that `code`, the value of the fact `key`, has functions with these `signatures`."""
    path = _file_of(plugin, key, code)
    names = dict(_top_level(_parse(path).body))
    for sibling in path.parent.glob("*.py") if code.endswith(".py") else ():
        _parse(sibling)
    if code.endswith(".py"):
        _check_imports(path)
    for signature in signatures:
        name, _, parameters = signature.rstrip(")").partition("(")
        if name not in names and "*" not in names:
            raise lacks_function(str(path), signature)
        node = names.get(name)
        count = len(parameters.split(",")) if parameters else 0
        if isinstance(node, ast.FunctionDef) and not _accepts_arguments(node, count):
            raise MlperfError(
                f"`{path}`, line {node.lineno}: `{name}` must accept the call `{signature}`",
                hint=SEE_REFERENCE,
            )


def _file_of(plugin: Plugin, key: str, code: str) -> Path:
    package, *parts = code.split(".")
    if code.endswith(".py") and "." not in Path(code).stem:
        candidates = [Path(plugin.folder, code)]
    elif package == PACKAGE.name and parts and all(parts):
        module = PACKAGE.joinpath(*parts)
        candidates = [module.with_suffix(".py"), module / "__init__.py"]
    else:
        raise bad_fact(plugin, key, f"must name a .py file or a module of {PACKAGE.name}")
    if found := [path for path in candidates if path.is_file()]:
        return found[0]
    raise bad_fact(plugin, key, f"is `{code}`, and there is no `{candidates[0]}`")


def _parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), path)
    except (SyntaxError, ValueError) as error:
        line = f", line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        raise MlperfError(
            f"`{path}`{line} is not valid Python: {getattr(error, 'msg', error)}",
            hint="fix that file",
        ) from None


def _check_imports(path: Path) -> None:
    for node in ast.walk(_parse(path)):
        modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom) and not node.level:
            modules = [node.module or ""]
        if "mlc" in (module.partition(".")[0] for module in modules):
            line = getattr(node, "lineno", 0)
            raise MlperfError(
                f"`{path}`, line {line} imports `mlc`, which a benchmark's Python lacks",
                hint="import from `mlc_mlperf.api`",
            )


def _top_level(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, ast.AST]]:
    """Yield the names that a module binds, including those under `if`, `try` and `with`."""
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, node
        elif isinstance(node, ast.alias):
            yield node.asname or node.name, node
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id, node
        else:
            yield from _top_level(ast.iter_child_nodes(node))


def _accepts_arguments(function: ast.FunctionDef, count: int) -> bool:
    arguments = function.args
    most = len(arguments.posonlyargs) + len(arguments.args)
    fits = most - len(arguments.defaults) <= count and (count <= most or bool(arguments.vararg))
    return fits or bool(function.decorator_list)
