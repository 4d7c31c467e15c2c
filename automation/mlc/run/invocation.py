"""A request together with the script chosen for it and all that it inherits from its caller."""

from __future__ import annotations

from mlc.resolve.recipe import Scope
from mlc.run.pending import Pending

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.catalog.script import Script
    from mlc.resolve.dependency import Dependency
    from mlc.resolve.request import Request
    from mlc.run.frame import Frame

RUN = "run"
PLAN = "plan"
PLAN_SEALED = "plan sealed scripts"  # and pass over the dependencies of open ones


class Invocation:
    """Walking an invocation does not change it, so it can be planned first and then run."""

    __slots__ = (
        "after",
        "cwd",
        "dependency",
        "folded",
        "inherited",
        "item",
        "mode",
        "parent",
        "pending",
        "request",
        "script",
    )

    def __init__(
        self, script: Script, request: Request, cwd: str, parent: Frame | None = None
    ) -> None:
        self.script = script
        self.request = request
        self.cwd = cwd
        self.parent = parent
        self.inherited = Scope({}, {}, {}, {})
        self.pending = Pending()
        self.mode: str = parent.invocation.mode if parent else RUN
        self.folded: bool = parent.invocation.folded if parent else False
        self.dependency: Dependency | None = None  # None if a user or a hook asks for it
        self.item: dict[str, str] = {}  # what the entry's `for_each` sets this time
        self.after = False  # it runs after its caller's own step

    @property
    def may_fail(self) -> bool:
        return self.dependency is not None and self.dependency.continue_on_error
