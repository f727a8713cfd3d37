"""Ctrl-C, sent by a stub command to its own process."""

import subprocess
import sys

import pytest

SCRIPT = """
import ctypes, hashlib, os, signal, sys, threading, time
from bitbayes.cli.commands import new
from bitbayes.cli.main import main
from bitbayes.support.files import write_atomically

def send_signal(number=signal.SIGINT):
    os.kill(os.getpid(), number)
    time.sleep(30)

def send_sighup():
    send_signal(signal.SIGHUP)

def interrupt_in_callback():
    ctypes.CFUNCTYPE(None)(send_signal)()
    time.sleep(30)

def convert_interrupt_to_error():
    try:
        send_signal()
    except KeyboardInterrupt:
        raise ImportError from None

def interrupt_in_compiled_code():
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    hashlib.pbkdf2_hmac("sha512", b"", b"", 10**9)

def run_command(arguments):
    with write_atomically("output"):
        globals()[sys.argv[1]]()

new.run_command = run_command
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
sys.exit(main(["new"]))
"""


@pytest.mark.parametrize(
    "scenario",
    [
        "send_signal",
        "send_sighup",
        "interrupt_in_callback",
        "convert_interrupt_to_error",
        "interrupt_in_compiled_code",
    ],
)
def test_interrupt_leaves_no_traceback_or_partial_file(tmp_path, scenario):
    command = [sys.executable, "-c", SCRIPT, scenario]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=20)
    assert (process.returncode, process.stderr) == (130, "bitbayes: interrupted\n")
    assert not list(tmp_path.iterdir())
