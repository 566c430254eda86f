"""The app that these tests debug."""

from pathlib import Path

from tests.lab.android.apk import Call, FakeApp, View
from tests.lab.compiler import build

SOURCE = Path(__file__).with_name("chat.c")
CRASH_LINE = next(n for n, x in enumerate(SOURCE.read_text().split("\n"), 1) if "crashes" in x)


def call(function, arch="arm64"):
    flags = "-g -O0 -w -shared -fPIC"
    return Call(build(SOURCE, arch, flags, name="libchat.so"), f"chat_{function}")


def chat(arch="arm64", **options):
    """Return an app that crashes at Send unless a model was loaded first."""
    buttons = {"LOAD MODEL": "load", "Send": "send", "Hoard": "hoard"}
    views = tuple(View(text, name, call(name, arch)) for text, name in buttons.items())
    return FakeApp(**{"on_create": call("open", arch), "views": views, "arch": arch, **options})
