"""The harness, the runner and the submission tools know no plug-in by its name."""

import ast
import re
from pathlib import Path

import pytest

import mlc_mlperf
from mlc_mlperf.runner.request import TAGS
from tests.mlc_mlperf.plugins.built_in import built_in_offers

PACKAGE = Path(mlc_mlperf.__file__).parent
FILES = [
    path
    for folder in ("harness", "runner", "submission")
    for path in sorted((PACKAGE / folder).rglob("*.py"))
    if path.name != "released.py"  # the names that 0.1.0's jobs, rows and results use
]
# The host's own processors and mlcrun's own harness are what there is without any plug-in.
GENERAL = {"cpu", "reference"}


def plugin_names():
    offers = [offer for tag in TAGS.values() for offer in built_in_offers(tag)]
    facts = [offer["facts"].get(key) for offer in offers for key in ("family", "task")]
    return {*(offer["name"] for offer in offers), *filter(None, facts)} - GENERAL


def texts_in_code(path):
    """Every string but the docstrings, and every imported module."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield "" if node in docstrings else node.value
        elif isinstance(node, ast.ImportFrom):
            yield f"{node.module} {' '.join(alias.name for alias in node.names)}"


def named_in(path):
    names = "|".join(map(re.escape, sorted(plugin_names())))
    texts = (text for text in texts_in_code(path) if not text.isupper())  # variables of libraries
    return re.findall(rf"(?<![a-z])(?:{names})(?![a-z])", "\n".join(texts).lower())


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(PACKAGE)))
def test_no_benchmark_backend_implementation_or_device_is_named(path):
    # The checker has its own use for this word: results of MLCommons' HTTP load generator.
    allowed = {"endpoint"} if "submission" in path.parts else set()
    assert set(named_in(path)) - allowed == set()


def test_a_name_would_be_found():
    assert {"gptj", "pytorch", "cuda"} <= set(named_in(PACKAGE / "harness/released.py"))
