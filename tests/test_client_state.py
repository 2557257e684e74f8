"""Neither client hands over old state, and both pass on the daemon's diagnosis. Each story is told to both."""

import contextlib
import dataclasses
import json
import signal
import subprocess
import time

import pytest

import gazecast
from gazecast.complaints import Complaints
from harness import PATIENCE_S, ROOT, receive, until
from rigs import octave, start_octave

#: Makes Octave do what each line of its input says, and print the value of each that sets `out`.
OBEY = """
gc = gazecast.Client('timeout', 60, 'origin', [0 0]);
while true
    out = [];
    eval(input('', 's'));
    printf('%s\\n', jsonencode(out));
    fflush(stdout);
end
"""
LOOK_AT_4 = [0, 0, 0, 1, 0, 0, 0, 0, 0]
LOOK_AT_7 = [0, 0, 0, 0, 0, 0, 1, 0, 0]


class PythonRig:
    def __init__(self, cast):
        self.cast = cast

    def read(self, name):
        return getattr(self.cast, name)

    def do(self, name):
        getattr(self.cast, name)()

    def send_trials(self, *trials):
        for trial in trials:
            self.cast.send_trial(1, **trial)

    def focus(self, timeout=0):
        found = self.cast.focus(timeout)
        return found and dataclasses.asdict(found)

    def send_approach(self):
        self.cast.send_frame(0, 1, (4, 6))
        self.cast.send_frame(0.01, 1, (5, 6))

    def has_latest(self):
        return self.cast.latest() is not None

    def outcomes(self, earlier_runs=False):
        return [dataclasses.asdict(outcome) for outcome in self.cast.outcomes(earlier_runs=earlier_runs)]

    def player(self, action):
        return self.cast.player(action)

    def set_drift(self, **keys):
        return self.cast.set_drift(**keys)

    def fixate(self, gaze_px, at_px):
        self.cast.send_gaze([ms / 1000 for ms in range(1000)], [gaze_px[0]] * 1000, [gaze_px[1]] * 1000, clock="game")
        return self.cast.anchor_drift(at_px, 0.1, 0.9)


class OctaveRig:
    def __init__(self, process):
        self.process = process
        self.run("")

    def run(self, code):
        print(code + " ;", file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        return json.loads(line)

    def read(self, name):
        return self.run(f"out = gc.{name}()")

    def do(self, name):
        self.run(f"gc.{name}()")

    def send_trials(self, *trials):
        self.run("; ".join(f"gc.sendTrial(1{self._options(trial)})" for trial in trials))

    def focus(self, timeout=0):
        return self.run(f"out = gc.focus({timeout})") or None

    def send_approach(self):
        self.run("gc.sendFrame(0, 1, [4 6]); gc.sendFrame(0.01, 1, [5 6])")

    def has_latest(self):
        return self.run("out = ~isempty(gc.latest())")

    def outcomes(self, earlier_runs=False):
        return self.run(f"out = num2cell(gc.outcomes('earlierRuns', {int(earlier_runs)}))")

    def player(self, action):
        return self.run(f"out = gc.player('{action}')")

    def set_drift(self, **keys):
        return self.run(f"out = gc.setDrift({self._options(keys)[2:]})")

    def fixate(self, gaze_px, at_px):
        self.run(f"t = (0:999) / 1000; gc.sendGaze(t, {gaze_px[0]} + 0 * t, {gaze_px[1]} + 0 * t, 'clock', 'game')")
        return self.run(f"out = gc.anchorDrift({at_px}, 0.1, 0.9)")

    @staticmethod
    def _options(keys):
        return "".join(f", '{key.replace('_', '')}', {value!r}" for key, value in keys.items())


@pytest.fixture(params=["python", "matlab"])
def join(request, connect, tmp_path):
    """Connects a rig, which looks at its sockets only when the test asks it something."""
    with contextlib.ExitStack() as stack:

        def make(daemon):
            if request.param == "python":
                return PythonRig(connect(daemon))
            process = stack.enter_context(start_octave(OBEY, daemon, tmp_path, stdin=subprocess.PIPE))
            stack.callback(process.kill)
            return OctaveRig(process)

        yield make


def wait_statuses(daemon, count):
    """Lets at least `count` seconds pass, in which the daemon has published."""
    listener = daemon.subscriber()
    for _ in range(count):
        receive(listener)


def test_the_first_look_after_a_pause_knows_of_a_death_and_of_a_restart(serve, join):
    daemon = serve()
    rig = join(daemon)
    wait_statuses(daemon, 0)
    daemon.close()
    time.sleep(0.5)
    assert not rig.read("alive")
    assert rig.read("warnings") == ["gazecast has stopped answering: no predictions"]
    for restarts in (1, 2):
        daemon.close()
        daemon = serve(endpoints=daemon.endpoints)
        wait_statuses(daemon, 1)
        assert (rig.read("alive"), rig.read("restarts")) == (True, restarts)
    rig.send_trials({})
    assert rig.focus(PATIENCE_S)
    assert (rig.read("alive"), rig.read("dropped")) == (True, 0)


def test_the_first_look_after_a_pause_knows_of_a_freeze_and_of_a_thaw(serve, join):
    daemon = serve()
    rig = join(daemon)
    wait_statuses(daemon, 0)
    daemon.process.send_signal(signal.SIGSTOP)
    time.sleep(3.2)
    assert not rig.read("alive")
    daemon.process.send_signal(signal.SIGCONT)
    wait_statuses(daemon, 3)
    assert (rig.read("alive"), rig.read("restarts")) == (True, 0)


def test_focus_is_the_answer_to_the_last_trial_and_no_other(serve, join):
    daemon = serve()
    rig = join(daemon)

    def after(*trials, timeout=PATIENCE_S):
        # The daemon is held, so that every answer is still to come when the last trial is sent.
        daemon.process.send_signal(signal.SIGSTOP)
        rig.send_trials(*trials)
        daemon.process.send_signal(signal.SIGCONT)
        return rig.focus(timeout)

    good = {"id": 5, "chosen": [1, 4, 7], "rewarded": 1, "looking": LOOK_AT_4}
    other = good | {"looking": LOOK_AT_7}
    assert after(good, good | {"id": "six"})["id"] == "six"
    assert after(good, good, other)["looking"] == LOOK_AT_7
    assert after({}, good, {})["seq"] == 8
    for mistake in ({"chosen": [0]}, {"chosen": [10]}, {"looking": [1, 2]}, {"rewarded": 3}, {"id": 1.5}):
        assert after(good | mistake, other)["looking"] == LOOK_AT_7
        assert after(good, good | mistake, timeout=0.1) is None
    assert after(other)["looking"] == LOOK_AT_7
    assert daemon.ask("status")["inputs"]["game"]["rejected"] == 10
    rig.do("reset")
    assert rig.focus() is None


def test_a_trial_that_is_never_answered_does_not_take_a_later_one_s_answer(serve, join):
    daemon = serve()
    rig = join(daemon)
    rig.do("status")
    rig.send_trials({"id": 1, "chosen": [1] * 65})
    wait_statuses(daemon, 3)
    rig.send_trials({"id": 1, "chosen": [1]})
    assert rig.focus(PATIENCE_S)["seq"] == 1


@pytest.mark.parametrize("earlier_runs", [False, True])
def test_nothing_is_handed_over_from_before_a_restart(serve, join, earlier_runs):
    daemon = serve()
    rig = join(daemon)
    rig.send_trials({})
    assert rig.focus(PATIENCE_S)
    rig.send_approach()
    rig.do("finish")
    wait_statuses(daemon, 0)
    daemon.close()
    # The client's sockets need a moment to find the new daemon, and the rig must not look before then.
    wait_statuses(serve(endpoints=daemon.endpoints), 2)
    assert rig.focus() is None
    assert not rig.has_latest()
    assert len(rig.outcomes(earlier_runs)) == earlier_runs


def test_latest_gives_nothing_of_a_run_that_may_be_over(serve, join):
    daemon = serve()
    rig = join(daemon)
    rig.send_approach()
    rig.do("finish")
    wait_statuses(daemon, 0)
    daemon.close()
    until(lambda: not rig.read("alive"))
    assert not rig.has_latest()
    serve(endpoints=daemon.endpoints)
    until(lambda: pytest.fail("it gave the old run's prediction") if rig.has_latest() else rig.read("restarts"))
    until(lambda: rig.read("alive"))
    rig.send_approach()
    until(rig.has_latest)


def test_a_frozen_player_stays_frozen_after_a_restart(serve, join):
    daemon = serve()
    rig = join(daemon)
    assert [rig.player(action)["learning"] for action in ("freeze", "learn", "freeze")] == [False, True, False]
    assert rig.read("turns")["intent"]["count"] == 0
    daemon.close()
    until(lambda: not rig.read("turns"))
    daemon = serve(endpoints=daemon.endpoints)
    until(lambda: rig.read("alive") and not daemon.ask("status")["player"]["learning"])


def test_the_rig_reads_the_warnings_that_stand(serve, join):
    daemon = serve()
    rig = join(daemon)

    def is_gaze_missing():
        return any("gaze socket has had no message" in warning for warning in rig.read("warnings"))

    rig.send_approach()
    until(lambda: rig.send_approach() or is_gaze_missing())
    with gazecast.Client(daemon.endpoints["control"], timeout=PATIENCE_S) as tracker:
        until(lambda: tracker.send_gaze(time.monotonic(), 900, 500) or not is_gaze_missing())


def test_drift_is_set_and_anchored_and_outlasts_a_restart(serve, join):
    daemon = serve()
    rig = join(daemon)
    assert rig.set_drift()["mode"] == "follow"
    # A tile is 25 pixels.
    assert rig.fixate([1010, 515], at_px=[960, 540])["offset_tiles"] == pytest.approx([2, -1], abs=0.1)
    drift = rig.set_drift(mode="frozen", limit_tiles=4, offset_tiles=[1.5, -0.5])
    assert (drift["mode"], drift["limit_tiles"], drift["offset_tiles"]) == ("frozen", 4, pytest.approx([1.5, -0.5]))
    assert rig.set_drift() == drift
    rig.send_approach()
    rig.do("finish")
    (outcome,) = until(rig.outcomes)
    assert outcome["looking_raw"].keys() == outcome["looking"].keys()
    daemon.close()
    daemon = serve(endpoints=daemon.endpoints)
    until(lambda: rig.read("alive") and daemon.ask("status")["drift"] == drift)


def test_an_outcome_of_an_older_daemon_has_no_raw_looking():
    body = json.loads((ROOT / "proto/golden/outcome.json").read_text())
    body.pop("looking_raw", None)
    assert gazecast.messages.build(gazecast.Outcome, body).looking_raw is None


def made_up_status(seq, warnings=(), game_age_s=0.01, engine_error=None):
    counts = {"rejected": 0, "age_s": game_age_s, "last_error": None}
    engine = {"engine": "native", "engine_error": engine_error}
    inputs = {"game": counts, "gaze": counts}
    return {"run": "a", "seq": seq, "warnings": list(warnings), "recording": None, "inputs": inputs, **engine}


@pytest.fixture(params=["python", "matlab"])
def told(request, serve, tmp_path, caplog, monkeypatch):
    """What the console shows for a status each second."""

    def python(statuses):
        now = [0]
        monkeypatch.setattr("gazecast.complaints.time", type("Clock", (), {"monotonic": lambda: now[0]}))
        complaints = Complaints(statuses[0])
        for status in statuses[1:]:
            now[0] += 1
            complaints.review(status)
        return [message.removeprefix("gazecast: ") for message in caplog.messages]

    def matlab(statuses):
        (tmp_path / "statuses.bin").write_bytes(gazecast.messages.pack(statuses))
        script = """1;
        function seconds = clockS(), global second; seconds = second; end
        global second; second = 0;
        statuses = gazecast.internal.unpack(fread(fopen('statuses.bin'), [1 Inf], '*uint8'));
        complaints = gazecast.internal.Complaints(statuses{1}, @clockS);
        for second = 1:numel(statuses) - 1, complaints.review(statuses{second + 1}); end
        """
        lines = octave(script, serve(), tmp_path)[1].splitlines()
        return [line.removeprefix("warning: gazecast: ") for line in lines if line.startswith("warning: ")]

    return python if request.param == "python" else matlab


def test_a_warning_is_repeated_while_it_stands_and_told_again_when_it_returns(told):
    def warning(second):
        return f"gaze is {second / 4 - 1:g} tiles off in {second}% of samples"

    standing = [*range(1, 66), *range(68, 70)]
    statuses = [made_up_status(second, [warning(second)] * (second in standing)) for second in range(72)]
    statuses[2]["warnings"].append("another kind")
    assert told(statuses) == [warning(1), "another kind", warning(31), warning(61), warning(68)]


def test_an_engine_s_failure_is_told_from_the_start(told):
    statuses = [made_up_status(second, engine_error="no CUDA") for second in range(32)]
    assert told(statuses) == ["an engine has failed, and native is in use: no CUDA"] * 2


def test_pauses_between_trials_are_told_once_and_gaze_that_stops_in_play_every_time(told):
    silent = ["the game socket has gone silent", "the gaze socket has gone silent"]
    seconds = [([], 0.01)] + ([(silent, 4)] * 3 + [([], 0.01)] * 5) * 10 + [(silent[1:], 0.01), ([], 0.01)] * 2
    statuses = [made_up_status(seq, *second) for seq, second in enumerate(seconds)]
    assert told(statuses) == silent + silent[1:] * 2
