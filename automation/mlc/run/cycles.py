"""Refusing a dependency cycle, and a chain of dependencies that never ends."""

from __future__ import annotations

from mlc.errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.run.frame import Frame

MAX_DEPTH = 100


def refuse_cycle(frame: Frame) -> None:
    """Raise if a script is reached again with the same variations, flags and env."""
    ancestor = frame.parent
    while ancestor:
        if ancestor.script is frame.script and _request_state(ancestor) == _request_state(frame):
            raise Error(
                f"dependency cycle: {' > '.join(_first_loop(frame.chain, len(ancestor.chain)))}",
                hint="remove one of these dependencies, or give it a condition",
            )
        ancestor = ancestor.parent
    if frame.node.depth > MAX_DEPTH:
        raise Error(
            f"dependencies are nested more than {MAX_DEPTH} deep: {' > '.join(frame.chain[-4:])}",
            hint="look for a cycle that changes a variable on each turn",
        )


def _first_loop(chain: list[str], repeated_from: int) -> list[str]:
    """The cycle as it was first entered, which may be a turn before it was certain."""
    members = chain[repeated_from:]
    start = next(n for n, alias in enumerate(chain) if alias in members and alias in chain[n + 1 :])
    return chain[start : chain.index(chain[start], start + 1) + 1]


def _request_state(frame: Frame) -> tuple[object, ...]:
    inherited = frame.invocation.inherited.env
    env = {key: value for key, value in inherited.items() if not key.startswith("MLC_TMP_")}
    flags = {key: value for key, value in frame.invocation.request.flags.items() if key != "tags"}
    return frame.variations.names, flags, env
