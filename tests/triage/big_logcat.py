"""A large, busy logcat with crashes in it: `python -m tests.triage.big_logcat FILE [MEGABYTES]`."""

import random
import sys
from pathlib import Path

MESSAGES = (
    "I ActivityManager: Start proc {n}:com.example.feed/u0a{m} for service {{com.example.feed}}",
    "D WifiHAL : scan result dropped, pid: {n}, tid: {m}",
    "W Looper  : Slow dispatch took {m}ms main h=android.os.Handler c=null m={n}",
    "I chatty  : uid={n}(com.example.feed) RenderThread identical {m} lines",
    "D SurfaceFlinger: Finished setting power mode 2 on display #{m} after {n} us",
    "E AndroidRuntime: \tat com.example.feed.Loader.run(Loader.java:{m})",
    "I Zygote  : Process {n} exited due to signal 9 (Killed)",
    "V Telephony: signal strength {m} <- grpc channel 0x{n:x} & SIGNAL_LEVEL_CHANGED",
    "I art     : Background concurrent copying GC freed {n}({m}KB) AllocSpace objects, 49% free",
)
LOGGED_STACK = (
    "D RefBase : #00 pc {n:016x}  /system/lib64/libgui.so (android::Surface::~Surface()+96)"
)
LINES_BETWEEN_CRASHES = 10_000
LIBRARY = "/data/app/~~c2FsdA==/com.example.feed-cGVwcGVy==/lib/arm64/libexecutorch.so"


def noise(chance):
    message = LOGGED_STACK if chance.random() < 0.005 else chance.choice(MESSAGES)
    n, m = chance.randrange(300, 30000), chance.randrange(1000)
    return f"03-09 18:40:07.{m:03} {n:5} {n + m:5} {message.format(n=n, m=m)}"


def crash(pid):
    """Return the lines of one crash. There are five distinct stacks."""
    signal = "signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x18"
    dump = [
        " ".join(["***"] * 16),
        "ABI: 'arm64'",
        f"pid: {pid}, tid: {pid + 1}, name: worker  >>> com.example.feed <<<",
        signal,
        "backtrace:",
        *(f"      #{i:02} pc {(pid % 5 + 1) << 20 | i << 8:016x}  {LIBRARY}" for i in range(30)),
    ]
    return [
        f"03-09 18:40:08.000 {pid} {pid + 1} F libc    : Fatal {signal} "
        f"in tid {pid + 1} (worker), pid {pid} (om.example.feed)",
        *(f"03-09 18:40:08.200 {pid + 2} {pid + 2} F DEBUG   : {line}" for line in dump),
    ]


def write_logcat(path, size=100_000_000):
    """Return how many crashes are in the log, of at least `size` bytes, written to `path`."""
    chance = random.Random(0)
    lines = [noise(chance) for _ in range(2 * LINES_BETWEEN_CRASHES)]
    crashes = 0
    with Path(path).open("w", newline="\n") as file:
        while file.tell() < size:
            stretch = chance.sample(lines, LINES_BETWEEN_CRASHES)
            for line in crash(31000 + 3 * crashes):
                stretch += [line, noise(chance)]
            file.write("\n".join(stretch) + "\n")
            crashes += 1
    return crashes


if __name__ == "__main__":
    megabytes = int(sys.argv[2]) if len(sys.argv) > 2 else 100
    print(write_logcat(sys.argv[1], megabytes * 1_000_000), "crashes")
