"""All that a pack may import. It imports without lldb, since `triage` uses the packs' rules.

`__all__` is public as `dbgctl_api`, and stays. The other names serve the shipped packs.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .arch.abi import low32
from .diagnosis.causes.entry import ErrorFormat, KnownCause, Signs, Status, tagged
from .diagnosis.causes.logs import as_cause, as_logged_cause
from .diagnosis.causes.models import closed_while_running
from .diagnosis.context import RuleContext, frame_matches
from .diagnosis.failures import called_from, failed_calls, returned_errors, runtime_error
from .diagnosis.finding import addendum, finding
from .diagnosis.last_words import aborted, last_words
from .diagnosis.rules.lifetimes import is_misused
from .diagnosis.rules.overrun import ran_off_mapping
from .diagnosis.rules.pointers import jumped
from .diagnosis.wording import place, signal_line
from .helpers.constants import returned_text
from .helpers.dataflow import constant_argument
from .helpers.environment import getenv
from .helpers.flatbuffer import Table
from .helpers.pointee import Pointee, describe_pointee, object_at, touches
from .helpers.references import data_used_by
from .helpers.stl import Flavor, read_pointer_map, read_string
from .linux.maps import NULL_PAGE
from .probes.logs import error_calls, error_function, formatted
from .probes.objects import Function, ObjectType, nonzero_status, null_result, returned, written_to
from .probes.pack import SUPPLY_SYMBOLS, Finder, KeptPointer, Pack, ProbeDef, by_log_text
from .report.model import Confidence, Finding, Frame, Hit, Inference, Operator, Tensor, Value

if TYPE_CHECKING:
    from .probes.call import Call
    from .probes.inference import Held, ModelContext
    from .probes.recorder import CrashContext, Recorder, Source
    from .process.frame import StackFrame
    from .process.inferior import Inferior
    from .process.library import Library
else:  # these need lldb, and a pack names them only in annotations
    Call = CrashContext = Recorder = Source = StackFrame = Inferior = Library = Any
    Held = ModelContext = Any

__all__ = [
    "Call",
    "CrashContext",
    "ErrorFormat",
    "Finding",
    "Function",
    "KnownCause",
    "ModelContext",
    "ObjectType",
    "Pack",
    "ProbeDef",
    "RuleContext",
    "Signs",
    "Status",
    "by_log_text",
    "finding",
    "low32",
    "nonzero_status",
    "null_result",
    "returned",
    "returned_errors",
    "tagged",
    "written_to",
]  # fmt: skip
