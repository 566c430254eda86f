"""What ExecuTorch's errors mean, and what it was running when memory ran out under a kernel."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...api import (
    Confidence,
    Finding,
    RuleContext,
    aborted,
    addendum,
    as_cause,
    as_logged_cause,
    failed_calls,
    finding,
    frame_matches,
    is_misused,
    last_words,
    ran_off_mapping,
    runtime_error,
)
from .errors import STATUSES
from .facts import NAME, Facts, Tensor
from .method import SCALAR_TYPES

EXECUTE = "Method::execute"
INIT = "Method::init"
SET_INPUT = "Method::set_input"
DESTROY = "Method::~Method"
BACKEND = "get_backend_class"
LOG = "pal_emit_log_message"

OPERATOR_MISSING = 0x14
NOT_FOUND = 0x20
_ERRORS = {status.number: status.name for status in STATUSES}
_FAILURE = (
    r"Error (resizing|setting|copying) .*input \d+|Input \d+ has unexpected scalar type.*"
    r"|KernelCall failed at .*|CALL_DELEGATE execute failed .*|Init failed for backend .*"
)
_REGISTRY_FULL = r"larger than the limit|registration failed with error 21\b"
_KERNEL_PADDING = 16  # XNN_EXTRA_BYTES
_PAD_IT = f"XNNPACK's kernels may read {_KERNEL_PADDING} bytes past an input, so pad it."
_SHOWN = 8


def error_name(error: int) -> str:
    """Return an Error as its name and its number."""
    return f"{_ERRORS.get(error, 'error')} ({error:#x})"


def tensor_text(tensor: Tensor | None) -> str | None:
    """Return a tensor's type and shape, such as "float32[64, 1024]"."""
    if tensor is None:
        return None
    return f"{SCALAR_TYPES.get(tensor['scalar_type'], ['tensor'])[0]}{tensor['shape']}"


def _errors(ctx: RuleContext) -> list[str]:
    """Return the errors that the log probe saw. An app's never reach the output."""
    return [hit["values"]["message"] for hit in ctx.hits(LOG) if "message" in hit["values"]]


def _logged(ctx: RuleContext, pattern: str) -> list[re.Match[str]]:
    matches = filter(None, map(re.compile(pattern).search, _errors(ctx)))
    return list({match[0]: match for match in (*matches, *ctx.search(pattern))}.values())


def _confidence(ctx: RuleContext, lines: list[re.Match[str]], probed: object) -> Confidence | None:
    """Return how sure a failure is: a probe saw it in this process, or only the output has it."""
    if probed or any(match.string in _errors(ctx) for match in lines):
        return as_cause(ctx)
    return as_logged_cause(ctx, NAME) if lines else None


def _init_failures(ctx: RuleContext, error: int) -> list[dict[str, str]]:
    calls = failed_calls(ctx, [INIT])
    return [hit["values"] for hit in calls if hit["values"]["failed"] == error_name(error)]


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
    return ", ".join(names[:_SHOWN]) + more


def missing_kernel(ctx: RuleContext) -> Iterator[Finding]:
    """Find the operators that a method needs and no library registered."""
    # A name with no namespace was clipped.
    lines = _logged(ctx, r"Missing operator: (?:\[\d+\] )?(?:(\w+::[\w.]+)|\S*)")
    failures = _init_failures(ctx, OPERATOR_MISSING)
    confidence = _confidence(ctx, lines, failures)
    if confidence is None:
        return
    read = failures[-1] if failures else {}
    logged = [match[1] for match in lines if match[1]]
    logged = logged or [match[1] for match in _logged(ctx, r"kernel '(\w+::[\w.]+)' not found")]
    names = list(dict.fromkeys([*logged, *read.get("missing", "").split()]))
    needed = read.get("needed", "").split()
    if names or len(needed) == 1:
        which = _listed(names or needed)
    else:
        which = f"at least one of {_listed(needed)}" if needed else "an operator of the model"
    yield finding(
        "missing-kernel",
        confidence,
        f"No kernel is registered for {which}.",
        [
            f"{INIT} returned {error_name(OPERATOR_MISSING)}." if failures else "",
            *(f"It logged: {match[0]}" for match in lines[:3]),
        ],
        "Link a kernel library that has it (portable_ops_lib, optimized_native_cpu_ops_lib, or the "
        "quantized or custom one) with --whole-archive, or add it to the selective build's list.",
    )


def missing_backend(ctx: RuleContext) -> Iterator[Finding]:
    """Find the delegate that a method needs and no library registered."""
    lines = _logged(ctx, r"Backend (\S+) is not registered")
    lookups = [hit["values"] for hit in ctx.hits(BACKEND)]
    failed = _init_failures(ctx, NOT_FOUND)
    last = [each["backend"] for each in lookups[-1:] if failed and each.get("found") == "no"]
    names = list(dict.fromkeys(match[1] for match in lines)) or last
    confidence = _confidence(ctx, lines, failed)
    if names and confidence:
        yield finding(
            "missing-backend",
            confidence,
            f"The model is delegated to {_listed(names)}, which is not registered.",
            [
                f"{BACKEND} returned null for {last[0]}." if last else "",
                f"{INIT} returned {error_name(NOT_FOUND)}." if failed else "",
                *(f"It logged: {match[0]}" for match in lines[:3]),
            ],
            "Link that backend's library, and keep the linker from dropping it: --whole-archive "
            "for a static one, --no-as-needed for a shared one. It registers itself as it loads.",
        )


def duplicate_kernel(ctx: RuleContext) -> Iterator[Finding]:
    """Find a kernel that two libraries register."""
    lines = _logged(ctx, r"Re-registering ([\w:.]+)")
    frames = ctx.frames
    inner = [at for at, frame in enumerate(frames) if frame_matches(frame, "register_kernel")]
    aborted_there = inner and aborted(ctx) and not _logged(ctx, _REGISTRY_FULL)
    confidence = _confidence(ctx, lines, inner) if lines else "likely" if aborted_there else None
    if confidence is None:
        return
    callers = frames[inner[-1] + 1 :] if inner else []
    by = (
        f", the second time by {callers[0]['module']}" if callers and "module" in callers[0] else ""
    )
    kernel = f"The kernel {lines[0][1]} was" if lines else "A kernel seems to be"
    yield finding(
        "duplicate-kernel",
        confidence,
        f"{kernel} registered twice{by}.",
        [
            f"It logged: {lines[0][0]}"
            if lines
            else "register_kernels aborted, as it does for a duplicate or a full registry."
        ],
        "Link exactly one library that registers each operator: the portable and the optimized "
        "kernel libraries overlap, and so does one static library linked into two shared ones.",
    )


def logged_failure(ctx: RuleContext) -> Iterator[Finding]:
    """Find an error that only the log tells of, as in pasted text or a stripped program."""
    lines = _logged(ctx, _FAILURE)
    seen = any(each["pack"] == NAME for each in ctx.report.get("failed_calls", []))
    confidence = None if seen or is_misused(ctx) else _confidence(ctx, lines, probed=False)
    if confidence:
        yield runtime_error(
            ctx,
            f"ExecuTorch failed: {lines[0][0]}",
            [f"It logged: {line}" for line in _errors(ctx)[-3:] or [m[0] for m in lines[-3:]]],
            "The log names the check that failed. For an input, compare it with the method's "
            "MethodMeta; for a backend, read the lines that it logged just before.",
            confidence,
        )


def last_log_lines(ctx: RuleContext) -> Iterator[Finding]:
    """Add to an abort the errors that ExecuTorch logged and the output does not have."""
    if aborted(ctx):
        shown = "\n".join([*ctx.lines, last_words(ctx)])
        unseen = [line for line in _errors(ctx)[-4:] if line not in shown]
        yield addendum("abort", [f"It logged: {line}" for line in unseen])


def overrun_in_method(ctx: RuleContext) -> Iterator[Finding]:
    """Prove an overrun by a tensor that starts in readable memory and reaches the fault."""
    for method in ctx.facts(NAME, Facts).get("methods", []):
        for tensor in method["tensors"]:
            start, size = ctx.untag(int(tensor["data"], 16)), tensor.get("bytes", 0)
            offset = (ctx.fault or 0) - start
            readable = any(r.start <= start < r.end and "r" in r.permissions for r in ctx.regions)
            if readable and 0 < offset < size + _KERNEL_PADDING:
                yield from ran_off_mapping(ctx, known=True)
                yield addendum("buffer-overrun", [], _PAD_IT if offset >= size else "")
                return


RULES = (
    missing_kernel,
    missing_backend,
    duplicate_kernel,
    logged_failure,
    last_log_lines,
    overrun_in_method,
)
