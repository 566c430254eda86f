"""Gives the terminal back as it was, since an lldb that is killed at its prompt does not."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_STDIN = 0


@contextmanager
def keeping_terminal_modes() -> Iterator[None]:
    """Restore the modes of standard input, if that is a terminal, at the end of the block."""
    if sys.platform == "win32":  # its shells set the console's modes at each prompt
        yield
    else:
        import termios

        modes = None
        with suppress(termios.error):
            modes = termios.tcgetattr(_STDIN)
        try:
            yield
        finally:
            with suppress(termios.error):
                # Setting them would stop a job that is in the background.
                if modes and modes != termios.tcgetattr(_STDIN):
                    termios.tcsetattr(_STDIN, termios.TCSANOW, modes)
