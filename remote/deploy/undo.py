"""Undoing the start of an app that was held for a debugger and never let go."""

from __future__ import annotations

from remote.devices.base import quote

# Android forgets a one-time debug app once that process starts, so the mark is left only if no
# pid was recorded. clear-debug-app also erases the choice in Developer options, since it is a
# persistent set-debug-app of nothing (ActivityManagerShellCommand.java).
_UNDO = """
if [ -f {record} ]; then
  held=; {{ read -r _; read -r held; }} <{record}
  if [ -z "$held" ]; then
    chosen=$(settings get global debug_app 2>/dev/null); wait=
    [ "$(settings get global wait_for_debugger 2>/dev/null)" = 1 ] && wait=-w
    case $chosen in
      ''|null) am clear-debug-app;;
      *) am set-debug-app $wait --persistent "$chosen";;
    esac
  fi
  if [ -z "$held" ] || alive "$held"; then
    am force-stop {package} && echo gone {package} "(held for a debugger)"
  fi
fi
"""


def undo_hold_script(record: str, package: str) -> str:
    """Return a script, after FUNCTIONS. The second line of the file `record` stamps the process."""
    return _UNDO.format(record=record, package=quote(package))
