"""Finding lldb, lldb-server and LLVM's tools on Linux, macOS and Windows."""

from remote.hosts.lldb import HostLldb, find_lldb
from remote.hosts.server import find_lldb_server
from remote.hosts.tools import find_llvm_tool

__all__ = ["HostLldb", "find_lldb", "find_lldb_server", "find_llvm_tool"]
