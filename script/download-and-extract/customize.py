from __future__ import annotations

import mlc
from mlc.basics.files import with_extra_key

FOR_EXTRACTION = (
    *("extract_path", "extra_folder", "extracted_file", "extracted_checksum", "use_subdir"),
    "extract_env_name",
)


def plan(step: mlc.Step) -> mlc.Plan:
    # A community script may pass these whether or not it extracts, so only a user's are checked.
    unused = (
        [] if step.inputs["extract"] else [name for name in FOR_EXTRACTION if name in step.given]
    )
    if unused and step.top_level:
        raise mlc.UsageError(
            f"`--{unused[0]}` has no effect without `_extract`", hint="add `_extract` to the tags"
        )
    return mlc.Plan()


def run(step: mlc.Step) -> dict[str, str]:
    """Export the paths from the dependencies under the keys that the caller chose."""
    downloaded = step.env["MLC_DOWNLOAD_DOWNLOADED_PATH"]
    exports = with_extra_key({}, step.inputs["final_env_name"], downloaded)
    if extracted := step.env.get("MLC_EXTRACT_EXTRACTED_PATH"):
        exports = with_extra_key(exports, step.inputs["extract_env_name"], extracted)
    return with_extra_key(exports, step.inputs["env_name"], extracted or downloaded)
