"""Prompt handling of Ctrl-C, even inside compiled code."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

__all__ = ["handle_interrupts"]

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
GRACE_PERIOD_S = 1.0  # for Python to unwind the stack and clean up


@contextmanager
def handle_interrupts(force_exit: Callable[[], object]) -> Iterator[None]:
    """Raise one `KeyboardInterrupt` in the block when any of `SIGNALS` arrives.

    Python cannot raise it during a call into compiled code, such as LLVM. If the block has not
    exited after `GRACE_PERIOD_S`, another thread calls `force_exit`, which must end the process.
    """
    handled_signals = [number for number in SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    raised, ended, previous_hook = threading.Event(), threading.Event(), sys.unraisablehook

    def raise_interrupt(*_: object) -> None:
        if not raised.is_set():  # a second exception would abort the cleanup
            raised.set()
            raise KeyboardInterrupt

    def resend_interrupt(unraisable: Any) -> None:
        """Resend the interrupt in `unraisable`, which Python discarded.

        Python discards exceptions that are raised in a destructor or in a numba C callback.
        """
        if unraisable.exc_type is KeyboardInterrupt:
            raised.clear()
            threading.Timer(0.01, os.kill, (os.getpid(), handled_signals[0])).start()
        elif not raised.is_set():
            previous_hook(unraisable)

    def watch_signals() -> None:
        with open(read_fd, "rb", buffering=0) as pipe:  # noqa: PTH123
            while signal_byte := pipe.read(1):
                if signal_byte[0] in handled_signals and not ended.wait(GRACE_PERIOD_S):
                    force_exit()

    read_fd, write_fd = os.pipe()
    os.set_blocking(write_fd, False)
    threading.Thread(target=watch_signals, daemon=True).start()
    with ExitStack() as cleanup:
        cleanup.callback(os.close, write_fd)
        cleanup.callback(ended.set)
        cleanup.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(write_fd))
        cleanup.callback(setattr, sys, "unraisablehook", previous_hook)
        sys.unraisablehook = resend_interrupt
        for number in handled_signals:
            cleanup.callback(signal.signal, number, signal.signal(number, raise_interrupt))
        try:
            yield
        finally:
            if raised.is_set():  # even if a library caught it or converted it to another error
                raise KeyboardInterrupt
