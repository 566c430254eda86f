"""The program that runs on a double of ART's fault handling."""

from tests.lab.compiler import build
from tests.lab.program import Program


def art_user(arch):
    """Return the program, whose arguments are a count of routine faults, and then `crash`."""
    library = build("faults/art_double.c", arch=arch, flags="-O2 -shared -fPIC", name="libart.so")
    flags = ["-O2", f"-L{library.parent}", "-Wl,--no-as-needed", "-lart"]
    return Program(build("faults/art_user.c", arch=arch, flags=flags), files=(library,))
