"""The measures. Each yields rows: what was measured, what it is compared with, and the bar."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from tests.faults.art import art_user
from tests.lab.commands import DBGCTL, Dbgctl
from tests.lab.compiler import build
from tests.lab.phone.handle import Phone
from tests.lab.program import Program
from tests.triage.big_logcat import write_logcat

from .steady import stood_still
from .stock import Stock, printed
from .workload import THREADS, Workload

_REPEATS = 5
_HITS = 100
_FULL_MB = 64
_STOCK_CORE_SECONDS = 60  # it would take many minutes


class Row(NamedTuple):
    """`how` compares `ours` with `other`: as a "ratio", as a "difference", or "alone"."""

    name: str
    ours: float
    other: float
    how: str
    bar: float
    unit: str = "s"


class Bench(NamedTuple):
    """What the measures work with."""

    phone: Phone
    dbgctl: Dbgctl
    stock: Stock
    workload: Workload

    def timed(self, *args, status=0, device=None):
        """Return the seconds that a dbgctl command took, and its result."""
        started = time.monotonic()
        result = self.dbgctl(*args, device=device or self.phone, timeout=900)
        assert result.status == status, result
        return time.monotonic() - started, result


def _median(measure):
    return statistics.median(measure() for _ in range(_REPEATS))


def _in_turn(*measures):
    """Return the medians of measures that take turns, so that a busy minute slows them alike."""
    rounds = [[measure() for measure in measures] for _ in range(_REPEATS)]
    return [_middle(column) for column in zip(*rounds, strict=True)]


def _middle(figures):
    if isinstance(figures[0], tuple):
        return tuple(map(statistics.median, zip(*figures, strict=True)))
    return statistics.median(figures)


def _attach(bench, pid):
    before = bench.workload.stood_still()
    seconds, result = bench.timed("attach", "--pid", pid, "--batch", "--timeout", 0)
    assert result.probe("xnn_create_softmax_nc_f32")["state"] == "armed", result
    return seconds, bench.workload.stood_still() - before


def _stock_attach(bench, pid):
    before = bench.workload.stood_still()
    commands = f"process attach -p {pid}", "breakpoint set -n xnn_create_softmax_nc_f32", "detach"
    seconds, output = bench.stock.run(*commands)
    assert "Breakpoint 1: where" in output, output
    return seconds, bench.workload.stood_still() - before


def attach(bench):
    with bench.workload.running() as pid:
        cold, stock_cold = _attach(bench, pid), _stock_attach(bench, pid)
        warm, stock = _in_turn(lambda: _attach(bench, pid), lambda: _stock_attach(bench, pid))
    yield Row("Attach, empty cache", cold[0], stock_cold[0], "ratio", 0.15)
    yield Row("Attach, warm", warm[0], stock[0], "ratio", 0.20)
    yield Row("Process stopped, empty cache", cold[1], stock[1], "ratio", 0.15)
    yield Row("Process stopped, warm", warm[1], stock[1], "ratio", 0.15)
    with bench.workload.running(libraries="few") as pid:
        few = _median(lambda: _attach(bench, pid)[0])
    yield Row("Attach, ten times the libraries", warm[0], few, "ratio", 10)


def _calls(arch="arm64"):
    return Program(build("bench/calls.c", arch=arch, flags="-O2"))


def _hit_scenario(bench, count, arch="arm64"):
    probe = {"at": "probed", "capture": {"n": "arg1"}, "budget": 10**6}
    return _calls(arch).with_args(count).scenario(bench.dbgctl.folder, (probe,), runs=1)


def _seconds_in_hits(bench, count):
    _, result = bench.timed("run-until-crash", _hit_scenario(bench, count))
    assert result.probe("probed")["hits"] == count + 1, result
    return printed("took", result.report["output"]["stdout"])


def _stock_launch(bench, program, *commands):
    launch = "run " + " ".join(program.args)
    where = "platform settings -w /data/local/tmp"
    return bench.stock.run(where, f"target create {program.path}", *commands, launch)


def hits(bench):
    callback = "breakpoint set -n probed", "breakpoint command add -s python -o 'return False'"
    program = _calls().with_args(_HITS)
    bare, ours, few = _in_turn(
        lambda: printed("took", _stock_launch(bench, program, *callback)[1]),
        lambda: _seconds_in_hits(bench, _HITS),
        lambda: _seconds_in_hits(bench, _HITS // 10),
    )
    yield Row("One hit", ours / _HITS * 1000, bare / _HITS * 1000, "ratio", 1.2, "ms")
    yield Row("Ten times the hits", ours, few, "ratio", 10)
    hot = "--runs=1", *_calls().with_args(100_000).cli
    free = bench.timed("run-until-crash", "--no-probes", *hot)[0]
    probed = bench.timed("run-until-crash", "--probe=probed n=arg1", *hot)[0]
    yield Row("100,000 calls, against --no-probes", probed, free, "difference", 10)


def steady(bench):
    share, stops = stood_still(bench)
    yield Row("A steady inference loop stands still", share, 0, "alone", 1, "%")
    yield Row("Its stops", stops, 0, "alone", 6, "a minute")


class Saved(NamedTuple):
    """When a crash's first report.json and its core were written, and the last report."""

    reported: float
    dumped: float
    report: dict


def _saved(command, out):
    """Follow a running dbgctl to its end."""
    report = out / "report.json"
    while not report.exists():
        assert command.poll() is None, command.communicate()
        time.sleep(0.005)
    reported = report.stat().st_mtime
    command.communicate()
    return Saved(reported, (out / "core").stat().st_mtime, json.loads(report.read_text()))


def _crash_workload(bench, threads):
    """Return the seconds to report.json, those from there to the core, and the core's MB."""
    with bench.workload.running(threads) as pid:
        out = bench.dbgctl.folder / f"crash-{pid}"
        command = bench.dbgctl.start(
            "attach", "--pid", pid, "--batch", "--out", out, device=bench.phone
        )
        next(line for line in command.stderr if "armed" in line)
        bench.phone.shell(f"sleep 2; kill -USR1 {pid}")
        crashed = time.time()
        reported, dumped, report = _saved(command, out)
        assert len(report["crashes"][0]["threads"]) + 1 == threads
        return reported - crashed, dumped - reported, report["core"]["size"] / 1e6


def _stock_at_crash(bench, *commands):
    """Return the seconds that commands take in stock lldb, at the workload's crash."""
    with bench.workload.running() as pid:
        crash = f"process attach -p {pid}", "process handle -s false SIGUSR1"
        crash += (f"platform shell kill -USR1 {pid}", "continue")
        timed = "script import time; began = time.time()", *commands
        timed += ("script print('took', time.time() - began)", "detach")
        return printed("took", bench.stock.run(*crash, after_crash=timed)[1])


def crash(bench):
    _crash_workload(bench, THREADS // 10)  # fetches what the stacks pass through
    ours, stock = _in_turn(
        lambda: _crash_workload(bench, THREADS)[0],
        lambda: _stock_at_crash(bench, "bt all", "register read"),
    )
    yield Row("From crash to report.json", ours, stock, "ratio", 1.5)
    yield Row("Ten times the threads", ours, _crash_workload(bench, THREADS // 10)[0], "ratio", 10)


def core(bench):
    _, seconds, megabytes = _crash_workload(bench, THREADS)
    file = bench.dbgctl.folder / "stock.core"
    give_up = f"lambda: (os.write(1, b'\\ntook {_STOCK_CORE_SECONDS}\\n'), os._exit(0))"
    timer = f"timer = threading.Timer({_STOCK_CORE_SECONDS}, {give_up}); timer.start()"
    stock = _stock_at_crash(
        bench,
        f"script import os, threading; {timer}",
        f"process save-core --style modified-memory {file}",
        "script timer.cancel()",
    )
    unfinished = ", against stock lldb stopped unfinished" * (stock == _STOCK_CORE_SECONDS)
    yield Row(f"A small core{unfinished}", seconds, stock, "ratio", 0.25)
    yield Row("Its size", megabytes, 0, "alone", 16, "MB")


def full(bench):
    program = Program(build("core/saved.c", arch="arm64")).with_args("crash", "none", _FULL_MB)
    out, file = bench.dbgctl.folder / "full", "/data/local/tmp/pulled"
    words = "run-until-crash", "--core=full", "--out", out, *program.cli

    def pull():
        started = time.monotonic()
        bench.phone.adb("pull", file, bench.dbgctl.folder / "pulled").check_returncode()
        return time.monotonic() - started

    bench.phone.shell(f"dd if=/dev/urandom of={file} bs=1048576 count={_FULL_MB}")
    before = pull()
    reported, dumped, report = _saved(bench.dbgctl.start(*words, device=bench.phone), out)
    assert report["core"]["size"] > _FULL_MB << 20
    pulled = (before + pull()) / 2
    bench.phone.shell(f"rm {file}")
    yield Row(
        f"A full core of {_FULL_MB} MiB, against adb pull", dumped - reported, pulled, "ratio", 2
    )


def runs(bench):
    model = bench.dbgctl.folder / "model.bin"
    model.write_bytes(bytes(range(256)) * (200 * 10**6 // 256))
    program = _calls().with_args(1)
    words = f"--file={model}", *program.cli
    assert "model.bin" in bench.timed("run-until-crash", "--runs=1", *words)[1].stderr
    again = bench.timed("run-until-crash", "--runs=1", *words)[1]
    assert "model.bin" not in again.stderr, "the unchanged model was pushed again"
    one, eleven, stock = _in_turn(
        lambda: bench.timed("run-until-crash", "--runs=1", *words)[0],
        lambda: bench.timed("run-until-crash", "--runs=11", *words)[0],
        lambda: _stock_launch(bench, program)[0],
    )
    yield Row("Each further run", (eleven - one) / 10, stock, "ratio", 0.5)


def faults(bench):
    program, folder = art_user("arm64"), "/data/local/tmp/faults"
    program.install(bench.phone, folder)
    passing = "process handle -p true -s false -n false SIGBUS"
    library_path = f"settings set target.env-vars LD_LIBRARY_PATH={folder}"

    def seconds(count):
        return bench.timed("run-until-crash", "--runs=1", *program.with_args(count).cli)[0]

    def stock_seconds(count):
        took, output = _stock_launch(bench, program.with_args(count), passing, library_path)
        assert "exited with status = 0" in output, output
        return took

    seconds(0), stock_seconds(0)  # each side fills its cache
    ours, stock = _in_turn(
        lambda: seconds(10_000) - seconds(0), lambda: stock_seconds(10_000) - stock_seconds(0)
    )
    yield Row("10,000 handled SIGBUS faults", ours, stock, "ratio", 1.2)


def dlopen(bench):
    opens = Program(build("bench/opens.c", arch="arm64", flags="-O2"))
    many, few = (opens.with_args(bench.workload.group(count), 1) for count in (200, 20))

    def seconds(program):
        result = bench.timed("run-until-crash", "--runs=1", *program.cli)[1]
        return printed("took", result.report["output"]["stdout"])

    def stock_seconds():
        return printed("took", _stock_launch(bench, many)[1])

    seconds(many), stock_seconds()  # each side fills its cache
    ours, stock = seconds(many), stock_seconds()
    yield Row("A dlopen of 200 libraries", ours, stock, "ratio", 0.5)
    yield Row("A dlopen, ten times the libraries", ours, seconds(few), "ratio", 10)


def _peak(*command, env=None):
    """Return the seconds that a command took, and the megabytes of its largest process."""
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print('peak', resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    started = time.monotonic()
    words = [sys.executable, "-c", measure, *map(str, command)]
    output = subprocess.run(words, env=env, capture_output=True, text=True, check=True).stdout
    return time.monotonic() - started, printed("peak", output)


def host(bench):
    def help_seconds():
        return bench.timed("--help")[0]

    def megabytes(count):
        scenario, out = _hit_scenario(bench, count, "amd64"), bench.dbgctl.folder / f"hits-{count}"
        env = bench.dbgctl.environment("local")
        return _peak(DBGCTL, "run-until-crash", scenario, "--out", out, env=env)[1]

    yield Row("dbgctl --help", _median(help_seconds), 0, "alone", 0.3)
    yield Row(
        "Memory, 10,000 hits against 1,000", megabytes(10_000), megabytes(1000), "ratio", 1.2, "MB"
    )
    log = Path(bench.dbgctl.folder, "logcat.txt")
    write_logcat(log, 100 * 10**6)
    seconds, peak = _peak(DBGCTL, "triage", log)
    yield Row("Triage of a 100 MB logcat", seconds, 0, "alone", 10)
    yield Row("Its memory", peak, 0, "alone", 200, "MB")


MEASURES = {
    each.__name__: each
    for each in (attach, hits, steady, crash, core, full, runs, faults, dlopen, host)
}
