"""`command script import` gives the user's own lldb the dump at a crash."""

import json
import re


def test_mixed_event_tracer_build(dbgctl, lldb, each_lldb, programs, tmp_path):
    script = dbgctl("script-path").stdout.strip()

    session = lldb(
        [f'command script import "{script}"', "run"],
        programs.mixed_tracer().path,
        after_crash=[f"dbg save {tmp_path}/saved", "frame select 0", "frame variable this"],
    )

    dump, _, by_hand = session.stdout.partition("dbg save")
    garbage = hex(int(re.findall(r"this = (0x\w+)", by_hand)[-1], 16))
    assert garbage in dump, session
    report = json.loads((tmp_path / "saved/report.json").read_text())
    tracers = {v.get("value") for v in report["values"] if v["name"] == "executorch.event_tracer"}
    assert tracers == {"0x0", garbage}
    assert report["findings"][0]["kind"] == "tracer-build-mismatch"
