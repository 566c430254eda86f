"""The cases, and the keys of a crash that their expected files speak of."""

import json
from pathlib import Path

HERE = Path(__file__).parent
CASES = {path.stem: path for path in sorted(HERE.glob("*cases/*.txt"))}

CRASH_KEYS = (
    *("signal", "code", "fault_address", "pid", "tid", "thread_name"),
    *("process", "abi", "abort_message", "frame_count"),
)
FRAME_KEYS = ("module", "module_offset", "function", "build_id", "file", "line")


def text_of(name):
    return CASES[name].read_text(encoding="utf-8")


def expected(name):
    return json.loads(CASES[name].with_suffix(".expected.json").read_text())["crashes"]


def essentials(crashes):
    """Return the crashes with only those keys, so that a wrong extra value fails a test too."""
    return [
        {key: crash[key] for key in CRASH_KEYS if key in crash}
        | {"frames": [{k: f[k] for k in FRAME_KEYS if k in f} for f in crash["frames"]]}
        for crash in crashes
    ]
