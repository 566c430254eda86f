"""Requests that the relay answers itself, since each round trip to a phone costs milliseconds."""

from __future__ import annotations

import re

from remote.gdbremote.packets import unescape

# With these answers lldb's own loader finds no linker and no library, and so stays out of the way.
_NO_LIBRARIES = {
    b"qXfer:auxv:": b"l",
    b"qXfer:libraries-svr4:": b'l<library-list-svr4 version="1.0"></library-list-svr4>',
    b"qModuleInfo:": b"",
    b"jModulesInfo:": b"",
    b"qShlibInfoAddr": b"",
}
# lldb asks these of every process, and lldb-server knows none of them.
_UNSUPPORTED = dict.fromkeys((b"qOffsets", b"qStructuredDataPlugins", b"qSymbol::"), b"")
_REGISTER_READ = re.compile(rb"p([0-9a-f]+);thread:([0-9a-f]+);")
_STOPPED_THREAD = re.compile(rb"T[0-9a-f]{2}thread:(?:p[0-9a-f]+\.)?([0-9a-f]+);")
_EXPEDITED = re.compile(rb"(?<=;)([0-9a-f]+):([0-9a-f]+)(?=;)")
_VALUE = re.compile(rb"(?:[0-9a-f]{2})+")
_LISTED_THREAD = re.compile(rb'"registers":\{([^}]*)\}\][^{]*?"tid":(\d+)')
_LISTED_REGISTER = re.compile(rb'"(\d+)":"([0-9a-f]+)"')
# Any other request may change a register or a stack.
_READ_ONLY = (b"p", b"x", b"m", b"q", b"j", b"z", b"Z", b"vFile:", b"QPassSignals")
# These change the registers of one thread alone.
_ONE_THREAD = re.compile(rb"(?:vCont;(?:s|S[0-9a-f]{2})|P[0-9a-f]+=[0-9a-f]+;thread):([0-9a-f]+);?")
# In the order that lldb sends them (ProcessGDBRemote::ConnectToDebugserver and DoConnectRemote).
_HANDSHAKE = (
    *(b"QThreadSuffixSupported", b"QListThreadsInStopReply", b"qHostInfo", b"vCont?"),
    *(b"qVAttachOrWaitSupported", b"QEnableErrorStrings", b"qProcessInfo", b"qC", b"qfThreadInfo"),
)
_LINE = 0x200  # lldb reads memory in aligned lines of this size
_DEPTHS = (0x400, 0xC00)  # of each batch in turn: most idle threads need only the first
_THREADS_FIRST = 4  # fewer may just have reached probes together
_MEMORY_READ = re.compile(rb"x([0-9a-f]+),([0-9a-f]+)")
_STACK_POINTER = re.compile(rb'<reg [^>]*regnum="(\d+)"[^>]*generic="sp"')
_SPECIAL = re.compile(rb"[#$}*]")


class ReplyCache:
    """Knows the registers of the present stop. lldb forgets them whenever a module is added."""

    def __init__(self, *, hide_libraries: bool) -> None:
        self._fixed = _UNSUPPORTED | (_NO_LIBRARIES if hide_libraries else {})
        self._registers: dict[tuple[int, int], bytes] = {}
        self._threads: bytes | None = None
        self._just_hit = False  # the last reply was a stop at a breakpoint
        self._hide_libraries, self._attaching = hide_libraries, False
        self._handshake = _HandshakeCache()
        self._stacks = _StackCache()

    def prefetch(self, request: bytes) -> list[bytes]:
        """Return the requests that are worth making at once, now that lldb makes this one."""
        if self._just_hit and (line := _line_of(request)) >= 0:
            # lldb reads the thread's stack, and lists all threads before it runs a probe.
            return [b"x%x,%x" % (line, _DEPTHS[0]), b"jThreadsInfo"]
        return self._handshake.prefetch(request) or self._stacks.prefetch(request)

    def answer(self, request: bytes) -> bytes | None:
        """Return what the server would say, or None if it must be asked."""
        if (known := self._handshake.answer(request)) is not None:
            return known
        if read := _REGISTER_READ.fullmatch(request):
            return self._registers.get((int(read[2], 16), int(read[1], 16)))
        if request == b"jThreadsInfo":
            return self._threads
        if self._attaching and request.startswith(b"qMemoryRegionInfo:"):
            # lldb unwinds a thread before it has any library, and would have the server read all
            # of /proc/PID/smaps for that (NativeProcessLinux::PopulateMemoryRegionCache).
            return b"E01"
        if request.startswith(b"x"):
            return self._stacks.answer(request)
        return next(
            (said for start, said in self._fixed.items() if request.startswith(start)), None
        )

    def record(self, request: bytes, reply: bytes) -> None:
        """Note what the server said to a request."""
        if request.startswith((b"vAttach", b"vCont;", b"jThreadsInfo", b"Z")):
            self._attaching = self._hide_libraries and request.startswith(b"vAttach")
        if not request.startswith(_READ_ONLY):
            one = _ONE_THREAD.fullmatch(request)
            known = self._registers.items()
            self._registers = {at: value for at, value in known if one and at[0] != int(one[1], 16)}
            self._threads = None
            self._stacks.forget(places=not one)
        self._just_hit = reply.startswith(b"T") and b";reason:breakpoint;" in reply
        self._handshake.record(request, reply)
        self._stacks.record(request, reply)
        if stop := _STOPPED_THREAD.match(reply):
            for number, value in _EXPEDITED.findall(reply):
                self._registers[int(stop[1], 16), int(number, 16)] = value
        elif request == b"jThreadsInfo" and reply.startswith(b"["):
            self._threads = reply
            for registers, tid in _LISTED_THREAD.findall(reply):
                for number, value in _LISTED_REGISTER.findall(registers):
                    self._registers[int(tid), int(number)] = value
        elif (read := _REGISTER_READ.fullmatch(request)) and _VALUE.fullmatch(reply):
            self._registers[int(read[2], 16), int(read[1], 16)] = reply


class _HandshakeCache:
    """lldb's opening questions, sent in one go. The answers hold until any other is asked."""

    def __init__(self) -> None:
        self._begun = False
        self._awaited: set[bytes] = set()
        self._answers: dict[bytes, bytes] = {}

    def prefetch(self, request: bytes) -> list[bytes]:
        """Return all the questions, when lldb asks the first."""
        if self._begun or request != _HANDSHAKE[0]:
            return []
        self._begun, self._awaited = True, set(_HANDSHAKE)
        return list(_HANDSHAKE)

    def answer(self, request: bytes) -> bytes | None:
        """Return what the server said, or None if it must be asked."""
        return self._answers.pop(request, None)

    def record(self, request: bytes, reply: bytes) -> None:
        """Note what the server said to a request."""
        if request in self._awaited:
            self._awaited.remove(request)
            self._answers[request] = reply
        else:
            self._answers.clear()


class _StackCache:
    """The tops of all stacks, read in a batch or two once lldb goes from thread to thread."""

    def __init__(self) -> None:
        self._pointer: re.Pattern[bytes] | None = None
        self._tops: set[int] = set()
        self._visited: set[int] = set()
        self._batches = 0
        self._lines: dict[int, bytes] = {}

    def prefetch(self, request: bytes) -> list[bytes]:
        """Return the reads that are worth making at once, now that lldb makes this request."""
        skipped = sum(_DEPTHS[: self._batches])
        if (top := _line_of(request) - skipped) in self._tops:
            self._visited.add(top)
        if len(self._visited) < _THREADS_FIRST or self._batches == len(_DEPTHS):
            return []
        depth = _DEPTHS[self._batches]
        self._visited, self._batches = set(), self._batches + 1
        return [b"x%x,%x" % (top + skipped, depth) for top in sorted(self._tops)]

    def answer(self, request: bytes) -> bytes | None:
        """Return what the server would say, or None if it must be asked."""
        data = self._lines.get(_line_of(request))
        return data and _SPECIAL.sub(lambda byte: b"}%c" % (byte[0][0] ^ 0x20), data)

    def record(self, request: bytes, reply: bytes) -> None:
        """Note what the server said to a request that changes nothing."""
        if request.startswith(b"qXfer:features:") and (found := _STACK_POINTER.search(reply)):
            self._pointer = re.compile(rb'"%s":"((?:[0-9a-f]{2})+)"' % found[1])
        elif request == b"jThreadsInfo" and self._pointer:
            values = (bytes.fromhex(value.decode()) for value in self._pointer.findall(reply))
            self._tops = {int.from_bytes(value, "little") & -_LINE for value in values}
        elif (read := _MEMORY_READ.fullmatch(request)) and int(read[2], 16) in _DEPTHS:
            data = unescape(reply)
            for at in range(0, len(data) - _LINE + 1, _LINE):  # an error is shorter than a line
                self._lines[int(read[1], 16) + at] = data[at : at + _LINE]

    def forget(self, *, places: bool) -> None:
        """Drop what the stacks held, and with `places` also where their tops were."""
        self._visited, self._batches, self._lines = set(), 0, {}
        if places:
            self._tops = set()


def _line_of(request: bytes) -> int:
    read = _MEMORY_READ.fullmatch(request)
    return int(read[1], 16) if read and int(read[2], 16) == _LINE else -1
