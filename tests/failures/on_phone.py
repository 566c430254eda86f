"""subject.c on the virtual phone, and what must not be left there."""

from tests.lab.tools import wait_for

FOLDER = "/data/local/tmp/subject"
HOME = "/data/local/tmp/dbgctl"


class PhoneSubject:
    """It is watched through the phone's second link, which works while the first is cut."""

    def __init__(self, phone, program, mode):
        self._phone = phone
        phone.shell(f"rm -rf {FOLDER}")
        phone.push(program, f"{FOLDER}/subject")
        self.pid = phone.spawn(f"./subject {mode}", cwd=FOLDER, log="log")
        wait_for(lambda: "ready" in self._log(), "the subject to start")

    def step(self):
        """Return once it has called the probed function, and come back from it."""
        once = "touch $order; while [ -e $order ]; do sleep 0.1; done"
        self._phone.root_shell(f"cd {FOLDER}; for order in step nothing; do {once}; done")

    def assert_unharmed(self):
        """Check that it is free, and that it ends well after one more call of that function."""
        assert "TracerPid:\t0" in self._phone.root_shell(f"cat /proc/{self.pid}/status")
        self._phone.root_shell(f"touch {FOLDER}/end")
        wait_for(lambda: self.pid not in self._phone.processes(), "the subject to end")
        assert (said := self._log()) == f"ready {self.pid}\ndone\n", said

    def _log(self):
        return self._phone.root_shell(f"cat {FOLDER}/log")


def assert_phone_is_clear(phone):
    """Check that dbgctl has no process, record, job or half-pushed server on the phone."""
    wait_for(lambda: "dbgctl" not in "".join(phone.processes().values()), "the servers to end")
    parts = f"{HOME}/live/* {HOME}/jobs/* {HOME}/bin/dbgctl-*"
    assert not (left := phone.root_shell(f"ls -d {parts}", check=False)), left
    assert phone.adb("forward", "--list").stdout.strip() == ""
