"""The `veriset` command, which is also `python -m veriset`."""

import signal
import sys

from . import _native


def main() -> int:
    """Run the command line on `sys.argv`, and return its exit code."""
    # Python's own handler only sets a flag, which nothing would read until the command had ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
