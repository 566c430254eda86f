"""`dbgctl script-path`."""

from pathlib import Path

import lldbscripts


def script_path() -> None:
    """Print what to give to lldb's `command script import`."""
    print(Path(lldbscripts.__file__).resolve().parent / "loader" / "dbgctl.py")
