from __future__ import annotations

import mlc
from mlc.basics.files import also_named


def run(step: mlc.Step) -> dict[str, str]:
    """The dependencies have done the work; what is left is to export it under the caller's keys."""
    downloaded = step.env["MLC_DOWNLOAD_DOWNLOADED_PATH"]
    exports = also_named({}, step.inputs["final_env_name"], downloaded)
    if extracted := step.env.get("MLC_EXTRACT_EXTRACTED_PATH"):
        exports = also_named(exports, step.inputs["extract_env_name"], extracted)
    return also_named(exports, step.inputs["env_name"], extracted or downloaded)
