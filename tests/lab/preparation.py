"""All that must be fetched while there is still a network."""

from . import runtimes
from .phone import image
from .registries import wheelhouse


def prepare() -> None:
    """Fetch and unpack whatever is not cached yet."""
    image.emulator()
    image.initrd()
    for arch in image.DEBIAN_ARCHES:
        image.lldb_server(arch)
    runtimes.prepare()
    wheelhouse()
