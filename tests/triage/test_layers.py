"""Any body, under any log prefix, through any paste damage, reads as the same crash."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remote.crashlogs import read_text
from remote.crashlogs.text.prefixes import strip_prefix
from tests.triage import pasting
from tests.triage.pasting import LOSSLESS, LOSSY, PREFIXES, with_prefixes
from tests.triage.samples import CASES, essentials, expected, text_of

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=400)


def is_bare(text):
    return not text.startswith(("> ", "`lib")) and not any(
        strip_prefix(line).width for line in text.splitlines()
    )


BODIES = {
    name: "".join(line for line in text.splitlines(keepends=True) if not line.startswith("```"))
    for name in CASES
    if is_bare(text := text_of(name))
}
# What cannot be told afterwards: a wrap inside a wrap, or inside a line that lost its breaks.
BEYOND_REPAIR = {
    ("gdb-wrapped", "double-spaced"),
    ("lldb-github-autolinked", "wrapped"),
    ("sentry-lost-newlines", "wrapped"),
    # Nor where a row starts, when rows have no numbers.
    ("studio-frames-pane", "wrapped"),
    ("studio-frames-pane", "one-line"),
    ("unnumbered-paths", "wrapped"),
    ("unnumbered-paths", "one-line"),
}


def check(name, text, exact_message=True):
    found, wanted = essentials(read_text(text)), expected(name)
    if not exact_message:
        found, wanted = ([without_spaces(crash) for crash in each] for each in (found, wanted))
    assert found == wanted


def without_spaces(crash):
    """Return the crash with only the start of its abort message, which damage cannot reach."""
    return crash | {"abort_message": crash.get("abort_message", "").split()[:4]}


@pytest.mark.parametrize("prefix", PREFIXES)
def test_every_body_under_a_prefix(prefix):
    for name, body in BODIES.items():
        check(name, with_prefixes(body, [prefix]))


@pytest.mark.parametrize("damage", [*LOSSLESS, *LOSSY])
def test_every_case_through_damage(damage):
    for name in CASES:
        if (name, damage) not in BEYOND_REPAIR:
            check(name, (LOSSLESS | LOSSY)[damage](text_of(name)), damage in LOSSLESS)


@pytest.mark.parametrize(
    ("name", "prefix", "damage"),
    [
        ("lldb-bt-modules", "tabs", str.expandtabs),
        ("breakpad", "tabs-level-first", str.expandtabs),
        ("asan-symbolized", "threadtime", LOSSY["wrapped"]),
        ("bugly-bracket-ids", "studio-no-time", LOSSY["one-line"]),
    ],
)
def test_damage_to_the_prefix_too(name, prefix, damage):
    check(name, damage(with_prefixes(BODIES[name], [prefix])))


@pytest.mark.parametrize("first", ["A/DEBUG: ", pasting.STUDIO])
def test_every_body_as_one_message_in_android_studio(first):
    for name, body in BODIES.items():
        check(name, pasting.continued(body, first, 4 if first[0] == "A" else len(first)))


def test_every_body_between_the_lines_of_other_processes():
    for name in BODIES.keys() - {"gdb-wrapped"}:
        check(name, pasting.interleaved(with_prefixes(BODIES[name], ["threadtime"])))


def test_every_case_is_found_deep_in_a_log():
    quiet = "01-02 03:04:05.678  1388  1902 I Wifi    : scanning\n" * 400
    for name in CASES:
        check(name, quiet + text_of(name) + quiet)


def test_all_cases_in_one_issue():
    names = [name for name in CASES if name != "not-crashes"]
    text = "\nThat was one of them. Here is the next:\n\n".join(map(text_of, names))
    assert essentials(read_text(text)) == [crash for name in names for crash in expected(name)]


@SEEDED
@given(
    name=st.sampled_from(sorted(BODIES)),
    prefixes=st.lists(st.sampled_from(sorted(PREFIXES)), min_size=1, max_size=4),
    inner=st.sampled_from([None, *sorted(LOSSY.keys() - {"wrapped", "one-line", "double-spaced"})]),
    middle=st.sampled_from([None, "bold", "bullets", "no-stars", "linked-library", "entities"]),
    outer=st.sampled_from([None, "fence", "open-fence", "backticks", "details", "quoted"]),
    last=st.sampled_from([None, "colours", "crlf", "no-break-spaces"]),
)
def test_layers_combine(name, prefixes, inner, middle, outer, last):
    text = with_prefixes(BODIES[name], prefixes)
    if (inner, middle) in {("zero-width", "entities"), ("mailed-links", "entities")}:
        middle = None
    for damage in filter(None, (inner, middle, outer, last)):
        text = (LOSSLESS | LOSSY)[damage](text)
    check(name, text, exact_message=inner is None)


@pytest.mark.parametrize(
    "name", ["tombstone-full-threads", "studio-new-filtered", "lldb-bt-modules"]
)
def test_lines_that_a_terminal_cut_inside_words(name):
    def cut(line):
        return "\n".join(line[at : at + 80] for at in range(0, len(line), 80))

    check(name, pasting.each_line(cut)(text_of(name)))


def test_backticks_inside_an_abort_message_stay():
    message = "panicked at src/lib.rs:9:\ncalled `unwrap()` on `None`\nnote: none"
    (crash,) = read_text(f"Abort message: '{message}'\n")
    assert crash["abort_message"] == message
