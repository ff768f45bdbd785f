"""`ecotone serve` in a process of its own."""

import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def running(*arguments, **options):
    """Yield the process, and the address of Home without its last slash."""
    command = [sys.executable, "-c", "from app.cli import main; main()", "serve", "--no-browser"]
    command += map(str, arguments)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            first = process.stdout.readline()
            assert first.startswith("Ecotone is at "), "the server did not start"
            yield process, first.split()[3].rpartition("/")[0]
        finally:
            process.terminate()
