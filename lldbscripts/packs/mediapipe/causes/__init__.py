"""The known causes of failures in MediaPipe."""

from __future__ import annotations

from . import llm, loading, running

CAUSES = (*loading.CAUSES, *llm.CAUSES, *running.CAUSES)
