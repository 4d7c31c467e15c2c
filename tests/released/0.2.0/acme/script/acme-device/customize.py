import json

import mlc


def run(step: mlc.Step) -> dict[str, str]:
    """List the cards that a run may use. Ask your driver's tool with `step.run([...]).output`."""
    cards = [{"name": "Example card", "memory_gib": 16, "driver": "1.0"}]
    return {"MLC_DEVICE_CARDS": json.dumps(cards)}
