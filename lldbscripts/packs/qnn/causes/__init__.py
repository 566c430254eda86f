"""The known causes of failures in QNN."""

from __future__ import annotations

from . import backends, genie, snpe

CAUSES = (*backends.CAUSES, *genie.CAUSES, *snpe.CAUSES)
