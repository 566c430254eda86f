"""The phone's kernel and file system, and the lldb-servers that run on it."""

import lzma
import shutil
import subprocess
import tempfile
from pathlib import Path

from ..cache import cached
from ..debian import private_apt, sysroot
from ..tools import need, run

SUITE = "trixie"
DEBIAN_ARCHES = {"arm64": "arm64", "arm": "armhf"}

# lldb-server's libraries are on the phone. The server itself is left for dbgctl to deploy.
_SERVER_LIBRARIES = ("libllvm19", "libclang-cpp19", "libncurses6")
_MODULES = ("failover", "net_failover", "virtio_net")
_INIT = Path(__file__).with_name("init")


def emulator() -> list[str]:
    """Return the command that starts QEMU, which is not the host's own.

    Debian 12's QEMU 7.2 keeps one pair of MTE tags for a whole page, so correct programs fault.
    """
    root = sysroot(SUITE, "amd64", ("qemu-system-arm",))
    libraries = root / "usr/lib/x86_64-linux-gnu"
    loader = [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries)]
    return [*loader, f"{root}/usr/bin/qemu-system-aarch64"]


def lldb_server(arch: str = "arm64") -> Path:
    """Return the host's copy of the lldb-server for `arm64` or `arm` programs."""

    def make(folder: Path) -> None:
        with private_apt(SUITE, DEBIAN_ARCHES[arch]) as apt, tempfile.TemporaryDirectory() as tree:
            apt.unpack(["lldb-19"], Path(tree), dependencies=False)
            shutil.copy(Path(tree, "usr/lib/llvm-19/bin/lldb-server"), folder / "lldb-server")

    return cached(f"lldb-server-{arch}", (SUITE, "lldb-19"), make) / "lldb-server"


def kernel() -> Path:
    """Return a folder with `vmlinuz`, and the network's `modules` in the order that they load."""

    def make(folder: Path) -> None:
        with private_apt(SUITE, "arm64") as apt, tempfile.TemporaryDirectory() as name:
            tree = Path(name)
            apt.unpack([apt.first_dependency("linux-image-cloud-arm64")], tree, dependencies=False)
            shutil.copy(next(tree.glob("boot/vmlinuz-*")), folder / "vmlinuz")
            (folder / "modules").mkdir()
            for order, module in enumerate(_MODULES):
                packed = next(tree.rglob(f"{module}.ko.xz")).read_bytes()
                (folder / f"modules/{order}-{module}.ko").write_bytes(lzma.decompress(packed))

    return cached("kernel", (SUITE, _MODULES), make)


def system() -> Path:
    """Return the tree of the phone's 64-bit programs and libraries."""
    tools = ("adbd", "toybox", "mksh", "busybox", "libstdc++6")
    return sysroot(SUITE, "arm64", (*tools, *_SERVER_LIBRARIES))


def initrd() -> Path:
    """Return the phone's file system, as an uncompressed cpio archive."""
    system64, modules = system(), kernel() / "modules"
    system32 = sysroot(SUITE, "armhf", (*_SERVER_LIBRARIES, "libstdc++6"))

    def make(folder: Path) -> None:
        root = folder / "root"
        skip = shutil.ignore_patterns("share", "gconv")
        shutil.copytree(system64 / "usr", root / "usr", symlinks=True, ignore=skip)
        libraries32 = "usr/lib/arm-linux-gnueabihf"
        shutil.copytree(system32 / libraries32, root / libraries32, symlinks=True, ignore=skip)
        (root / "usr/lib/ld-linux-armhf.so.3").symlink_to("arm-linux-gnueabihf/ld-linux-armhf.so.3")
        for merged in ("bin", "lib"):
            (root / merged).symlink_to(f"usr/{merged}")
        shutil.copytree(modules, root / "modules")
        shutil.copy(_INIT, root / "init")
        run("chmod", "-R", "a+rX", root)
        names = "\n".join(sorted(str(path.relative_to(root)) for path in root.rglob("*")))
        with (folder / "initrd.cpio").open("wb") as archive:
            pack = [need("cpio"), "--create", "--quiet", "--format=newc", "--owner=0:0"]
            subprocess.run(pack, input=names.encode(), stdout=archive, cwd=root, check=True)
        shutil.rmtree(root)

    recipe = (system64.name, system32.name, modules.parent.name, _INIT.read_text())
    return cached("initrd", recipe, make) / "initrd.cpio"
