"""Tells a program's output from what the reporter wrote around it, which is no evidence."""

from __future__ import annotations

import re

_OUTPUT = re.compile(
    r"\[ ?(?:INFO|WARN|WARNING|ERROR|FATAL|[IWEF]:)|[IWEF] ?\d\d[\d:. ]{6}|(?:ERROR|FATAL|INFO): "
    r"|terminat(?:e called|ing )|what\(\):|libc\+\+abi|\S{1,300}:\d+: |(?:Caused by: )?[\w.$]+"
    r"(?:Exception|Error): |[IWEF] [\w.:-]{1,80}\] "
    r"|[^:]{1,80}: [^?]{1,500}\. (?:(?:Are|Did|Have) you|Does this) "  # an error, then a hint
    r"|error(?: [a-z]{1,20}){1,5}: |[a-z][a-z\d]{0,40}_\w{1,80}: \w{1,40}:? "
    r"|(?:CANCELLED|UNKNOWN|INVALID_ARGUMENT|DEADLINE_EXCEEDED|NOT_FOUND|ALREADY_EXISTS|ABORTED"
    r"|PERMISSION_DENIED|RESOURCE_EXHAUSTED|FAILED_PRECONDITION|OUT_OF_RANGE|UNIMPLEMENTED"
    r"|INTERNAL|UNAVAILABLE|DATA_LOSS|UNAUTHENTICATED): "  # absl's statuses
)
_PROSE = re.compile(
    r"^(?:#{1,6} |- \[[ x]\] |//|#include\b|-----|[A-Z][A-Za-z ]{0,30}:$)"
    r"|\?$|\{$|(?<![\w,])\}$|\);$"
    r"|(?:^|[a-z,.] )(?:I(?:'\w+)? [a-z]|(?:[Mm]y|[Oo]ur|[Mm]aybe|[Pp]erhaps|[Tt]hanks)\b[ ,.!])"
)
_SENTENCE = re.compile(r"[A-Z][a-z']*,? [^:=]*[.!:]")
_CODE = re.compile(r"^(?://|#include\b|- \[)|\b(?:throw|catch|raise|Log\.\w|print\w*)\b ?[(\w]|\{$")
_ERROR = re.compile(
    r"(?<![\w.$])[\w.$]{1,200}(?:Exception|Error)(?:: |\((?=\w+, ))|\b[EF]/[\w-]{1,40} *[:(]"
    r"|(?i:\b(?:error|exception|message|log|says)\b)[\w ]{0,20}(?:[\"']?: ?| (?=[\"`]))"
    r"|\b(?:get|getting|got|says) (?=[\"`])|\b(?:crash|fail)\w{0,3} with |\bdlopen failed: "
)
_BEFORE_LAST_SENTENCE = re.compile(r'^.*[.!"`](?= [A-Z])')
# Nobody types a whole message in backticks, or an exception with its package, as a guess.
_PASTED = re.compile(r"(?<=`)(?:[^`\s]{1,200} ){3}[^`]{1,1000}(?=`(?!\w))|\bjava\.lang\.\w+: .+")


def is_prose(text: str) -> bool:
    """Return whether a line with no log prefix is surely a person's, a title or source code."""
    return not _OUTPUT.match(text) and _PROSE.search(text) is not None


def may_be_prose(text: str) -> bool:
    """Return whether a line with no log prefix is prose, or a sentence that anyone could write."""
    return is_prose(text) or (not _OUTPUT.match(text) and _SENTENCE.fullmatch(text) is not None)


def announces_message(text: str) -> bool:
    """Return whether the next line is a panic's message, however much it looks like prose."""
    return text.endswith(":") and "panicked at " in text


def quoted_error(text: str) -> str:
    """Return the error that a sentence, a title or a line of JSON quotes, or "" if it has none."""
    if _CODE.search(text):
        return ""
    stated = "".join(_BEFORE_LAST_SENTENCE.findall(text)) if text.endswith("?") else text
    found = _ERROR.search(stated)
    if found and stated[found.end() :].strip():
        return stated[found.start() :]
    pasted = _PASTED.search(text)
    return pasted[0] if pasted else ""
