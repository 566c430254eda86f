"""Stock lldb, used as Android's documentation describes: a platform server that already runs."""

import os
import re
import time

from tests.lab.commands import run_lldb

_SERVER = "/data/local/tmp/lldb-server"


class Stock:
    """Runs lldb commands against `platform select remote-android`."""

    def __init__(self, phone, home):
        self._phone = phone
        self._home = home
        phone.push(phone.lldb_server, _SERVER)
        platform = f"{_SERVER} platform --server --listen unix-abstract:///stock"
        phone.spawn(f"env LLDB_DEBUGSERVER_PATH={_SERVER} {platform}")
        phone.shell("until grep -q @/stock /proc/net/unix; do sleep 0.1; done")

    def run(self, *commands, after_crash=()):
        """Return the seconds that a whole lldb took, and its output. The first run is cold."""
        connect = f"platform connect unix-abstract-connect://[{self._phone.serial}]/stock"
        env = {**os.environ, **self._phone.env, "HOME": str(self._home)}
        started = time.monotonic()
        lines = ["platform select remote-android", connect, *commands]
        result = run_lldb(lines, after_crash=after_crash, env=env, timeout=900)
        assert result.status == 0, result
        return time.monotonic() - started, result.stdout


def printed(word, output):
    """Return the number that follows a word at the start of a line."""
    return float(re.search(rf"^{word} ([\d.]+)", output, re.MULTILINE)[1])
