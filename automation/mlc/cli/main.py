"""The entry point of `mlc` and of every short command.

All else is imported inside `main`, so that a Ctrl-C during those imports ends like any other.
"""

import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal  # Python has loaded it already, whereas `signal` imports `enum`.

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
# With one of these loaded, there may be an exit handler, a thread or a script's unclosed file.
_NEED_SHUTDOWN = ("atexit", "threading", "mlc.compat.hooks", "mlc.run.sealed.code")
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main(arguments: list[str] | None = None) -> int:
    """Run `mlc ARGUMENTS`, by default this process's own, and return the exit code."""
    # Until there is code to report a signal, it waits.
    blocked_before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    # Nearly all that a command makes lives to its end, so collecting early and at exit is wasted.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from mlc.cli import streams
    from mlc.cli.dispatch import CommandLine

    streams.prepare()
    line = CommandLine(arguments)
    try:
        try:
            try:
                _raise_on_signals()
                signal.pthread_sigmask(signal.SIG_SETMASK, blocked_before)
                code = line.run()
                streams.finish()
                if arguments is None:
                    _exit_if_nothing_is_left_to_do(code)
                return code
            finally:
                _stop_raising()
        except (Exception, KeyboardInterrupt) as failure:
            if streams.reader_has_gone(failure):
                raise BrokenPipeError from None
            from mlc.cli.render.failure import report_failure

            return report_failure(failure, line.flags, line.json, line.verbose)
    except BrokenPipeError:
        # The reader has gone, as `head` does; Python would complain again as it exits.
        streams.discard(1, 2)
        return 128 + signal.SIGPIPE
    finally:
        gc.freeze()


def _exit_if_nothing_is_left_to_do(code: int) -> None:
    """Skip Python's shutdown, which only frees memory and takes a tenth of a cached run."""
    if sys.modules.keys().isdisjoint(_NEED_SHUTDOWN):
        sys.stderr.flush()
        os._exit(code)


def _handle_signals(handler: "signal._HANDLER") -> None:
    for number in _STOP_SIGNALS:
        # `nohup` has asked for SIGHUP to be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def _ignore(*_: object) -> None:
    """Stand in for SIG_IGN, which child processes would inherit."""


def _stop_raising() -> None:
    """Restore the default signal handlers, once there is nothing left to clean up."""
    if signal.getsignal(signal.SIGINT) is not _ignore:
        _handle_signals(signal.SIG_DFL)


def _raise_on_signals() -> None:
    from mlc.errors import Interrupted

    def stop(number: int, _frame: object) -> None:
        # A second signal must not cut short the stopping of steps.
        _handle_signals(_ignore)
        raise Interrupted(number)

    def signal_again(lost: "sys.UnraisableHookArgs") -> None:
        """Send a signal again if Python dropped its exception, as it does in a finalizer."""
        if not isinstance(lost.exc_value, Interrupted):
            sys.__unraisablehook__(lost)
            return
        import threading

        timer = threading.Timer(0.05, os.kill, (os.getpid(), lost.exc_value.signal_number))
        timer.daemon = True
        timer.start()
        _handle_signals(stop)

    sys.unraisablehook = signal_again
    _handle_signals(stop)
