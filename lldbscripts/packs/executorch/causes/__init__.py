"""The known causes of failures in ExecuTorch."""

from __future__ import annotations

from . import backends, llm, loading, running

CAUSES = (*loading.CAUSES, *llm.CAUSES, *backends.CAUSES, *running.CAUSES)
