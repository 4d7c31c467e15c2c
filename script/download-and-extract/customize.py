from __future__ import annotations

import mlc
from mlc.basics.files import also_named

FOR_EXTRACTION = (
    *("extract_path", "extra_folder", "extracted_file", "extracted_checksum", "use_subdir"),
    "extract_env_name",
)


def plan(step: mlc.Step) -> mlc.Plan:
    # A community script may pass these whether or not it extracts, so only typing is checked.
    idle = [] if step.inputs["extract"] else [name for name in FOR_EXTRACTION if name in step.given]
    if idle and step.top_level:
        raise mlc.UsageError(
            f"`--{idle[0]}` has no effect without `_extract`", hint="add `_extract` to the tags"
        )
    return mlc.Plan()


def run(step: mlc.Step) -> dict[str, str]:
    """The dependencies have done the work; what is left is to export it under the caller's keys."""
    downloaded = step.env["MLC_DOWNLOAD_DOWNLOADED_PATH"]
    exports = also_named({}, step.inputs["final_env_name"], downloaded)
    if extracted := step.env.get("MLC_EXTRACT_EXTRACTED_PATH"):
        exports = also_named(exports, step.inputs["extract_env_name"], extracted)
    return also_named(exports, step.inputs["env_name"], extracted or downloaded)
