"""One pack for each runtime."""

from __future__ import annotations

from .api import Pack

PACKS: tuple[Pack, ...] = ()
