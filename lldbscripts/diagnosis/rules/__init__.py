"""The rules that hold for any program. A runtime's own rules are in its pack."""

from __future__ import annotations

from ..case import Rule

RULES: tuple[Rule, ...] = ()
