"""The known causes of failures in llama.cpp and whisper.cpp."""

from __future__ import annotations

from . import backends, chat, loading, running, whisper, wrappers

CAUSES = tuple(
    cause
    for module in (loading, whisper, wrappers, backends, chat, running)
    for cause in module.CAUSES
)
