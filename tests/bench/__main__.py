"""Runs the measures and prints a table in Markdown. A missed bar is shown, and is no failure."""

import argparse
import contextlib
import io
import tempfile
from pathlib import Path

from tests.lab import namespace
from tests.lab.adb import AdbServer
from tests.lab.commands import Dbgctl
from tests.lab.phone.handle import running_phone
from tests.lab.preparation import prepare

from .measures import MEASURES, Bench
from .stock import Stock
from .workload import Workload


def _line(row):
    ours, other = (f"{number:.2f} {row.unit}" for number in (row.ours, row.other))
    if row.how == "ratio":
        figure, shown, bar = row.ours / row.other, "{:.2f}", f"{row.bar:g}"
    elif row.how == "difference":
        figure, shown, bar = row.ours - row.other, "{:+.1f} s", f"+{row.bar:g} s"
    else:
        figure, shown, bar, other = row.ours, "", f"{row.bar:g} {row.unit}", ""
    verdict = "met" if figure <= row.bar else "missed"
    return f"| {row.name} | {ours} | {other} | {shown.format(figure)} | {bar} | {verdict} |"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("only", nargs="*", metavar="|".join(MEASURES))
    chosen = parser.parse_args().only or MEASURES
    if unknown := set(chosen) - set(MEASURES):
        parser.error(f"there is no measure named {unknown.pop()}")
    prepare()
    namespace.isolate()
    with tempfile.TemporaryDirectory() as name, AdbServer() as adb, running_phone(adb) as phone:
        folder = Path(name)
        bench = Bench(
            phone, Dbgctl(folder, folder / "cache"), Stock(phone, folder), Workload(phone)
        )
        print("| Measure | dbgctl | Compared with | Result | Bar | |")
        print("| --- | --- | --- | --- | --- | --- |")
        for measure in chosen:
            with contextlib.redirect_stdout(io.StringIO()):  # the lab echoes each command
                rows = list(MEASURES[measure](bench))
            print("\n".join(map(_line, rows)), flush=True)


main()
