"""What an open script's hooks can ask of the engine."""

from __future__ import annotations

from mlc.run.processes.process import step_failed
from mlc.run.processes.shell import find_run_file
from mlc.run.reproduce.pins import OFFLINE_VARIABLES
from mlc.run.result import result_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.errors import Error
    from mlc.resolve.values import Data
    from mlc.run.frame import Frame
    from mlc.run.open.exchange import Exchange
    from mlc.run.walk import Walk


class HookEngine:
    """`compat` is handed one of these, and so need not import `run`."""

    def __init__(self, walk: Walk, frame: Frame, exchange: Exchange) -> None:
        self._walk = walk
        self._frame = frame
        self.exchange = exchange
        self.offline_variables = OFFLINE_VARIABLES if frame.session.offline else {}

    def run_script(self, flags: Data) -> Data:
        """Run another script, and return what `mlc.access` does."""
        self._frame.session.lookups.clear()
        return result_of(self._walk.invoke_from_hook(self._frame, flags))

    def run_file(self, folder: str, name: str, env: Data) -> Error | None:
        """Run the shell file `name` if the folder has one, and return its failure if it fails."""
        path = find_run_file(folder, name, env)
        status = self.exchange.run_file(path, env) if path else 0
        return step_failed(self._frame, path, status) if path and status else None
