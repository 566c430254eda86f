from remote.supervisor import watchdog


def test_silence_counts_only_watched_time_and_ends_at_a_change(monkeypatch):
    clock = iter([0, 0, 0.1, 3600, 3600.1])
    monkeypatch.setattr(watchdog.time, "monotonic", lambda: next(clock, 0))
    silence = watchdog.Silence()

    seen = [round(silence.seconds(state), 1) for state in "aaab"]

    assert seen == [0, 0.1, 0.3, 0]
