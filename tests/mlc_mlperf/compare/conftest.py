import json
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from mlc_mlperf.compare.command import CompareCommand
from mlc_mlperf.errors import MlperfError
from tests.mlc_mlperf.submission.conftest import desk, published  # noqa: F401
from tests.site import ROOT

FLAGS = yaml.safe_load((ROOT / "script/compare-mlperf/meta.yaml").read_text())["inputs"]


@pytest.fixture
def compare(tmp_path):
    """Runs the script's code in this process, and gives what it said, wrote and raised."""

    def run(results=None, **flags):
        html = tmp_path / "out/page.html"
        given = {name: str(v) if isinstance(v, Path) else v for name, v in flags.items()}
        paths = [results] if isinstance(results, Path) else results
        inputs = {**dict.fromkeys(FLAGS), "html": str(html), **given}
        inputs["results"] = paths and [str(path) for path in paths]
        printed, warnings, metrics = [], [], {}
        step = SimpleNamespace(
            print=printed.append, warn=warnings.append, note=len, report=metrics.update
        )
        html.with_suffix(".json").unlink(missing_ok=True)
        html.with_suffix(".csv").unlink(missing_ok=True)
        error = ""
        try:
            CompareCommand(inputs, tmp_path, tmp_path / "home").run(step)
        except MlperfError as failure:
            error = "\n".join([str(failure), *failure.details, failure.hint])
        rows = json.loads(html.with_suffix(".json").read_text())["rows"] if printed else []
        return SimpleNamespace(
            text="".join(printed),
            warnings="\n".join(warnings),
            error=error,
            rows=rows,
            metrics=metrics,
            ratios={(r["benchmark"], r["scenario"]): r["ratio"] for r in rows if "ratio" in r},
            html=html,
        )

    return run
