"""Log prefixes and kinds of paste damage, to put around the body of a report."""

import html
import re
import textwrap

STUDIO = "2024-01-02 03:04:05.678   900-900   DEBUG                   crash_dump64          A  "
PREFIXES = {
    "none": "{}",
    "threadtime": "01-02 03:04:05.678   900   900 F DEBUG   : {}",
    "threadtime-uid": "2024-01-02 03:04:05.678901 +0100 10301   900   900 F DEBUG   : {}",
    "threadtime-vendor-tag": "01-02 03:04:05.678   900   900 F AEE/AED : {}",
    "threadtime-empty-tag": "01-02 03:04:05.678   900   900 F         : {}",
    "threadtime-spaced-tag": "01-02 03:04:05.678   900   900 F my crash tag: {}",
    "brief": "F/DEBUG   (  900): {}",
    "brief-info": "I/DEBUG   (  900): {}",
    "brief-path-tag": "F//system/bin/dumper(  900): {}",
    "time": "01-02 03:04:05.678 F/DEBUG   (  900): {}",
    "tag": "F/DEBUG   : {}",
    "run-tab": "A/DEBUG: {}",
    "long": "[ 01-02 03:04:05.678   900:  900 F/DEBUG    ]\n{}\n",
    "eclipse": "01-02 03:04:05.678: A/DEBUG(900): {}",
    "old-studio": "2020-01-02 03:04:05.678 900-900/? A/DEBUG: {}",
    "oldest-studio": "01-02 03:04:05.678     900-900/com.example.app A/DEBUG\ufe55 {}",
    "studio": STUDIO + "{}",
    "studio-pid": "2024-01-02 03:04:05.678   900-900   DEBUG   pid-900   A  {}",
    "studio-time-only": "03:04:05.678  A  {}",
    "studio-process-only": "com.example.app                      A  {}",
    "studio-no-time": "  900-900   DEBUG                    A  {}",
    "studio-no-level": "2024-01-02 03:04:05.678   900-900   DEBUG   crash_dump64  {}",
    "flutter-verbose": "[  +12 ms] {}",
    "flutter-verbose-brief": "[        ] F/DEBUG   (  900): {}",
    "tabs": "01-02 03:04:05.678\t900\t900\tF\tDEBUG\t{}",
    "tabs-level-first": "01-02 03:04:05.678\tFatal\t900\t900\tcom.example.app\tDEBUG\t{}",
    "spelled-level": "2025/01/02 03:04:05.678 900 900 Fatal DEBUG {}",
}
NOISE = [
    "01-02 03:04:05.678  1388  1902 W WifiHAL : scan result dropped, pid: 1388, tid: 1902",
    "01-02 03:04:05.678  2714  2714 D RefBase : #00 pc 00000000000a1c38  /system/lib64/libgui.so",
    "I/chatty  ( 1500): uid=1000 it's identical (2 lines)",
]


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def with_prefixes(text, names):
    """Return the text with these prefixes on its lines, in turn."""
    lines = text.splitlines()
    forms = (PREFIXES[names[i % len(names)]] for i in range(len(lines)))
    return "".join(form.format(line) + "\n" for form, line in zip(forms, lines, strict=True))


def continued(text, first, indent):
    """Return the text as Android Studio shows one message of many lines."""
    head, *rest = text.splitlines()
    return "\n".join([first + head, *(" " * indent + line for line in rest)]) + "\n"


def interleaved(text):
    lines = text.splitlines()
    return "".join(f"{line}\n{NOISE[i % len(NOISE)]}\n" for i, line in enumerate(lines))


def renumbered(form):
    """Return damage that rewrites each frame's or thread's number, other than 0."""
    number = re.compile(
        r"(?<![\w&])#0*([1-9]\d*)(?=\s+(?:pc|0x|Unknown)|: (?!SIG)|, (?:name|stop))"
    )
    return lambda text: number.sub(lambda found: form.format(found[1]), text)


def wrapped(text):
    options = {"break_long_words": False, "break_on_hyphens": False}
    return each_line(
        lambda line: line if "Abort message" in line else textwrap.fill(line, 72, **options)
    )(text)


# After these, the same crash can be read back to the letter.
LOSSLESS = {
    "fence": lambda text: f"It crashed:\n\n```logcat\n{text}```\n\nAny idea (I'm stuck)?\n",
    "open-fence": lambda text: f"```\n{text}",
    "backticks": lambda text: f"`{text.rstrip()}`\n",
    "details": lambda text: f"<details><summary>Log</summary>\n\n{text}\n</details>\n",
    "quoted": each_line(lambda line: f"> {line}"),
    "quoted-twice": each_line(lambda line: f"> > {line}"),
    "indented": each_line(lambda line: f"    {line}"),
    "bold": lambda text: re.sub(r"\b(SIG[A-Z]+|lib\w+\.so)\b", r"**\1**", text),
    "bold-lines": each_line(lambda line: f"**{line.strip()}**" if " pc " in line else line),
    "bullets": lambda text: text.replace("*", "\u2022"),
    "no-stars": lambda text: re.sub(r"(?:\*\*\* ?){16}", "", text),
    "linked-library": lambda text: re.sub(r"\b(lib\w+\.so)\b", r"[\1](http://\1/)", text),
    "entities": lambda text: html.escape(text),
    "colours": each_line(lambda line: f"\x1b[38;5;196m{line}\x1b[0m"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr-cr-lf": lambda text: text.replace("\n", "\r\r\n"),
    "no-break-spaces": lambda text: text.replace("  ", " \xa0"),
}
# These change the spaces, numbers or lines inside an abort message of several lines.
LOSSY = {
    "collapsed": each_line(lambda line: " ".join(line.split())),
    "short-numbers": renumbered("#{}"),
    "issue-titles": renumbered("Fix the build (again) #{}"),
    "moved-issue": renumbered("acme/old-repo#{}"),
    "mailed-links": renumbered("#{0} <https://github.com/acme/app/issues/{0}>"),
    "zero-width": renumbered("#&#8203;{}"),
    "double-spaced": lambda text: text.replace("\n", "\n\n"),
    "wrapped": wrapped,
    "one-line": lambda text: " ".join(text.splitlines()) + "\n",
}
