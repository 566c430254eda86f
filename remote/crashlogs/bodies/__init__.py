"""The third layer: one reader for each report format. A new reader is listed here."""

from __future__ import annotations

from remote.crashlogs.bodies import (
    breakpad,
    bugly,
    crashlytics,
    debuggerd,
    gdb,
    graphene,
    hotspot,
    leaks,
    libc,
    lldb,
    loose_frames,
    ndk_stack,
    pc_frames,
    sanitizer,
    sentry,
    studio,
    tombstone,
    xcrash,
)

# Where two formats could match one line, the stricter stands first.
BODIES = (
    libc.BODY,
    ndk_stack.BODY,
    pc_frames.BODY,
    debuggerd.BODY,
    tombstone.BODY,
    xcrash.BODY,
    crashlytics.BODY,
    bugly.BODY,
    graphene.BODY,
    lldb.BODY,
    gdb.BODY,
    sanitizer.BODY,
    sentry.BODY,
    breakpad.BODY,
    hotspot.BODY,
    leaks.BODY,
    loose_frames.BODY,
    studio.BODY,
)
