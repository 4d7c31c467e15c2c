from __future__ import annotations

import mlc


def run(step: mlc.Step) -> dict[str, str]:
    """`step.inputs` holds the declared inputs, and `step.env` the dependencies' exports too.

    Start programs with `step.run([...])`, fetch files with `step.download(url)`, and keep
    what you make in `step.work_dir`. Callers get the returned keys that `new_env_keys` lists.
    """
    message = f"{step.inputs['greeting']} from {step.env['MLC_HOST_OS_TYPE']}"
    if "loud" in step.variations:
        message = message.upper()
    step.print(message)
    return {"MLC_EXAMPLE_MESSAGE": message}
