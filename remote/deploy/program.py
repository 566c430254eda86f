"""A program made ready on a device: pushed with its files, with somewhere to write its output."""

import hashlib
import posixpath
import re
from pathlib import Path, PurePosixPath

from remote.deploy.executable import check_cpu, find_on_device, is_script, process_arch
from remote.deploy.files import Files, fill_folder, read_start, sync_files
from remote.deploy.job import JobSpace
from remote.deploy.outputs import pull_outputs
from remote.devices.base import Device, FetchError, encode, quote
from remote.errors import DbgctlError, UsageError
from remote.plan import Program
from remote.progress import Progress, ignore

_NOTHING = PurePosixPath("/dev/null")
_SETUP_TIMEOUT = 600


class Staged:
    """Pushes a program, and has all that a launch needs. `host_files` says what was pushed."""

    def __init__(self, device: Device, program: Program, space: JobSpace, progress: Progress):
        self._device, self._program, self._space, self._progress = device, program, space, progress
        self._has_run = False
        self.args = program.args
        self.stdin = space.folder / "stdin" if program.stdin else _NOTHING
        self.stdout, self.stderr = space.stdout, space.stderr
        self.host_files: Files = {}
        kept = None
        if program.path is not None:
            header = read_start(program.path)
            self.arch = process_arch(device, program.path, header)
            # A folder that another dbgctl is using is left to it.
            if not device.is_local and not space.claimed_by_other:
                kept = device.home / "programs" / _folder_name(program.path)
            folder = kept or space.folder / "program"
            self.executable, self.cwd = folder / program.path.name, _join(folder, program.cwd or "")
            self.host_files[self.executable] = program.path
        elif program.device_path is not None:
            self.executable, self.cwd, self.arch, header = find_on_device(
                device, program.device_path, program.cwd, has_setup=bool(program.setup)
            )
            folder = self.cwd
        else:
            raise UsageError("there is no program to run.", "Give `path` or `device_path`.")
        self.is_script = is_script(self.executable.name, header)
        check_cpu(device, space.machine, program.path or self.executable, self.arch)
        self._push(folder, kept)
        self.env = _environment(space.environment, program, folder, self.cwd)

    def before_run(self) -> None:
        """Forget the last run's output, and run the setup commands."""
        if self._has_run:  # lldb-server before LLVM 20 opens these without O_TRUNC (FileAction.cpp)
            self._space.empty_output()
        self._has_run = True
        if self._program.setup:
            self._set_up()

    def output_tail(self, limit: int) -> tuple[str, str]:
        """Return the last `limit` bytes of the program's standard output and error, as text."""
        tail = f"tail -c {limit}"
        answer = self._device.run(
            f"[ -s {quote(self.stdout)} ] && {tail} {quote(self.stdout)}\n"
            f"[ -s {quote(self.stderr)} ] && exec {tail} {quote(self.stderr)} >&2"
        )
        return answer.text, answer.stderr.decode("utf-8", "replace")

    def rename_output(self, old: str, new: str) -> None:
        """Change the suffix of the files that hold standard output and error."""
        files = map(quote, (self.stdout, self.stderr))
        self._device.run("; ".join(f"mv -f {file}{old} {file}{new}" for file in files))

    def collect(self, bundle: Path) -> list[str]:
        """Pull the program's output into `bundle`. Return a sentence for each missing file."""
        problems = []
        for file in (self.stdout, self.stderr):
            try:
                self._device.fetch(file, bundle / f"{file.name}.txt")
            except FetchError as error:
                problems.append(error.message)
        pulls, pulled = self._program.pull, bundle / "pulled"
        return problems + pull_outputs(self._device, self.cwd, pulls, pulled, self._progress)

    def close(self) -> None:
        """End whatever the program left running, and remove its output. Pushed files stay."""
        self._space.close()

    def _push(self, folder: PurePosixPath, kept: PurePosixPath | None) -> None:
        files, device = self.host_files, self._device
        _add_files(files, self._program, folder)
        temporary = {t: file for t, file in files.items() if self._space.folder in t.parents}
        lasting = {target: file for target, file in files.items() if target not in temporary}
        if self._program.stdin:
            temporary[self.stdin] = self._program.stdin
        sync_files(device, lasting, self._progress, ours=kept)
        fill_folder(device, temporary, self._progress)
        command = "mkdir -p" if folder in self.cwd.parents else "cd"
        if self.cwd != folder and device.run(f"{command} {quote(self.cwd)}").status:
            raise UsageError(f"the device has no folder {self.cwd}.", "Correct `cwd`.")

    def _set_up(self) -> None:
        changed = (f"{k}={v}" for k, v in self.env.items() if self._space.environment.get(k) != v)
        env = " ".join(quote(pair) for pair in changed)
        steps = [
            f"env {env} sh -c {quote(command)} >&2 || {{ echo {index} $?; exit; }}"
            for index, command in enumerate(self._program.setup)
        ]
        script = "\n".join([f"cd {quote(self.cwd)} || {{ echo 0 $?; exit; }}", *steps])
        answer = self._device.run(script, timeout=_SETUP_TIMEOUT)
        if answer.stdout:
            index, status = map(int, answer.stdout.split())
            said = answer.stderr.decode("utf-8", "replace").strip()[-2000:]
            raise DbgctlError(
                f"a setup command failed with status {status}: {self._program.setup[index]}",
                f"{said}\nCorrect it, or add `|| true` if it may fail.".lstrip(),
            )


def stage_program(device: Device, program: Program, progress: Progress = ignore) -> Staged:
    """Make `program` ready to launch. Close the result when the job ends."""
    for source in filter(None, [program.stdin, *(copy.source for copy in program.files)]):
        read_start(source)
    space = JobSpace(device, _folder_name(program.path) if program.path else "-")
    try:
        return Staged(device, program, space, progress)
    except BaseException:
        space.close()
        raise


def _folder_name(path: Path) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", path.name)[:40]  # a colon would split LD_LIBRARY_PATH
    return f"{plain}-{hashlib.sha256(encode(str(path.absolute()))).hexdigest()[:10]}"


def _join(folder: PurePosixPath, path: PurePosixPath | str) -> PurePosixPath:
    return PurePosixPath("/" + posixpath.normpath(folder / path).lstrip("/"))


def _add_files(files: Files, program: Program, folder: PurePosixPath) -> None:
    for copy in program.files:
        target = _join(folder, copy.target)
        if program.path and not copy.target.is_absolute() and folder not in target.parents:
            raise UsageError(
                f"{copy.source} would go to {copy.target}, outside the program's folder.",
                "Give a place inside it, or a whole device path.",
            )
        other = files.setdefault(target, copy.source)
        if not other.samefile(copy.source):
            raise UsageError(
                f"both {other} and {copy.source} would be pushed as {copy.target}.",
                'Give one its own place: { from = "…", to = "…" }.',
            )


def _environment(
    inherited: dict[str, str], program: Program, folder: PurePosixPath, cwd: PurePosixPath
) -> dict[str, str]:
    env = {**inherited, "PWD": str(cwd), **program.env}
    # A program that runs in place with a library path of its own must load what it always does.
    if program.path or program.files or "LD_LIBRARY_PATH" not in program.env:
        env["LD_LIBRARY_PATH"] = ":".join(filter(None, [str(folder), env.get("LD_LIBRARY_PATH")]))
    return env
