"""A worker process of `pool`: builds one object, then calls its methods on request."""

from __future__ import annotations

import os
import pickle
import sys
import threading
import traceback
from multiprocessing.connection import Connection
from typing import Any

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.code import as_plugin_error


def serve(connection: Connection) -> None:
    def call_back(*arguments: Any) -> Any:
        connection.send(("callback", arguments))
        return connection.recv()

    target = None
    while True:
        try:
            request = connection.recv_bytes()
        except (EOFError, OSError):
            return
        try:
            if target is None:
                factory, arguments = pickle.loads(request)
                target, result = factory(*arguments), None
            else:
                method, arguments, has_callback = pickle.loads(request)
                if has_callback:
                    arguments += (call_back,)
                result = getattr(target, method)(*arguments)
            connection.send(("result", result))
        except MlperfError as error:
            connection.send(("error", error))
        except Exception as error:
            # A framework's own exception may not unpickle in a parent that never imported it.
            traceback.print_exc()
            connection.send(
                (
                    "error",
                    as_plugin_error(error) or RuntimeError(f"{type(error).__name__}: {error}"),
                )
            )
        if target is None:
            return


def _end_with_parent() -> None:
    """Exit when the parent does. It holds our standard input open and never writes to it."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    serve(Connection(int(sys.argv[1])))
