"""Saccades in both clients, and the example that swaps an object during one. All gaze here is simulated."""

import json
import os
import re
import subprocess
import sys

import msgpack
import numpy as np
import pytest

import gazecast
from gazecast.health import Health
from gazecast.saccade import Wanted
from gazecast.saccade_inbox import SaccadeInbox
from harness import PATIENCE_S, ROOT, until
from rigs import octave, stop_and_load

FLIGHT = {
    **{"v": 1, "seq": 70000, "run": "a", "id": 1, "phase": "flight", "t": 2.0, "at_px": [1.0, 2.0], "onset_t": 1.99},
    **{"from_px": [3.0, 4.0], "end_t": 2.03, "landing_px": [500.0, 300.0], "sd_px": [5.0, 6.0], "amplitude_deg": 7.0},
    **{"peak_deg_per_s": 8.0, "object": 7, "kind": "prey", "chance": 0.75, "trial": 1, "stale": False},
    "latency_us": 9.0,
}
LOST = dict.fromkeys(["end_t", "landing_px", "sd_px", "amplitude_deg", "object", "kind", "chance"]) | {"phase": "lost"}
TELL = "1;\nfunction tell(value), printf('%s\\n', jsonencode(value)); end\n"
TELL += "function m = failure(f), m = 'no error'; try, f(); catch e, m = e.message; end, end\n"

#: The eye goes between a hunter and a prey, 16° apart, 0.3 s into every 0.4 s. It takes 56 ms.
MS = np.arange(16_000)
U = np.clip((MS % 400 - 300) / 56, 0, 1)
X_PX = 600 + 400 * np.abs((MS % 800 >= 400) - (10 * U**3 - 15 * U**4 + 6 * U**5)) + 0.2 * (MS * 7 % 5)
DRIFT_PX = [25, -50]
OBJECTS = [
    {"id": id, "kind": kind, "x": x - DRIFT_PX[0], "y": 500 - DRIFT_PX[1], "radius": 50}
    for id, kind, x in [(1, "hunter", 600), ("é 2", "prey", 1000)]
]


class Inbox(SaccadeInbox):
    """On a clock that the test sets."""

    def __init__(self):
        self.now_t = 2.0
        super().__init__(Health("a"), 0.02, lambda: self.now_t)
        self.configure({"geometry": {"tile_px": 10}})
        self.note_frame(1.9, 1)

    def hear(self, now_t=2.0, **changes):
        self.now_t = now_t
        self.end_look({"drift": {"offset_tiles": [1, -2]}})
        self.keep_if_end(msgpack.packb(FLIGHT | changes))
        self.put_newest(msgpack.packb(FLIGHT | changes))
        return self


def wanted(id=None, kind=None, chance=None, left_s=0.0):
    return Wanted(id, kind, chance, left_s)


def test_only_current_news_is_handed_over():
    inbox = Inbox()
    news = inbox.hear(2.01).take_unread()
    assert (news.age_s, news.left_s) == pytest.approx((0.01, 0.02))
    assert (news.landing_px, news.landing_display_px, inbox.take_unread()) == ([500, 300], [490, 320], None)
    for changes in [{"now_t": 2.03}, {"now_t": 1.8}, {"stale": True}, {"run": "b"}, {"now_t": 2.2, "phase": "landed"}]:
        assert Inbox().hear(**changes).take_unread() is None and Inbox().hear(**changes).catch(wanted()) is None
    lost = inbox.hear(2.05, **LOST).take_unread()
    assert (lost.phase, lost.left_s, lost.landing_display_px) == ("lost", None, None)
    assert inbox.hear().take_unread() is None, "its end has come on the other socket"
    assert inbox.hear(9.0, id=2, t=9.0).end_of(news).phase == "lost"
    assert inbox.end_of(inbox.take_unread()) is None


def test_with_no_clock_the_present_comes_from_the_newest_frame_or_the_last_look(monkeypatch):
    now_s = [100.0]
    monkeypatch.setattr("gazecast.saccade_inbox.time", type("Clock", (), {"perf_counter": lambda: now_s[0]}))

    def age_s(frame_t, before_s, after_s=0.0):
        inbox = SaccadeInbox(Health("a"), 0.02, None)
        if frame_t:
            inbox.note_frame(frame_t, 1)
        now_s[0] += before_s
        inbox.put_newest(msgpack.packb(FLIGHT))
        now_s[0] += after_s
        news = inbox.take_unread()
        return news and round(news.age_s, 6)

    assert [age_s(1.995, 0.01), age_s(1.95, 0.01, 0.002), age_s(None, 0.016)] == [0.005, 0.002, 0.016]
    assert [age_s(1.995, 0.03), age_s(1.95, 0.01, 0.03), age_s(None, 0.03), age_s(0.5, 0)] == [None] * 4


def test_a_wait_ends_once_for_each_saccade_that_is_as_wanted():
    for options in [{}, {"id": 7}, {"id": ["7", 8]}, {"kind": "prey", "chance": 0.75}, {"left_s": 0.025}]:
        inbox = Inbox()
        assert inbox.hear().catch(wanted(**options)).id == 1
        assert inbox.hear(t=2.002).catch(wanted(**options)) is None and inbox.hear(id=2).catch(wanted(**options))
    for options in [{"id": 8}, {"id": []}, {"kind": "7"}, {"kind": "prey", "chance": 0.8}, {"left_s": 0.035}]:
        assert Inbox().hear().catch(wanted(**options)) is None
    for changes in [{"trial": 0}, {"object": None, "kind": None, "chance": None}, {"now_t": 2.01, "end_t": 2.005}]:
        assert Inbox().hear(**changes).catch(wanted(kind="prey")) is None
    for options in [{"id": 1, "kind": "prey"}, {"chance": 0.5}, {"id": 1, "chance": 50}]:
        with pytest.raises((TypeError, ValueError)):
            wanted(**options)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"now_t": 2.025}, "0.025 s old"), ({"now_t": 0}, "in the future"), ({"phase": "landed"}, "forward gaze at once")],
)
def test_saccades_that_keep_coming_too_late_are_reported(caplog, monkeypatch, changes, cause):
    monkeypatch.setattr("gazecast.saccade_inbox.WATCHING_S", PATIENCE_S)
    inbox = Inbox()
    for id in range(1, 30):
        assert bool(caplog.messages) == (id > 15)
        for _ in range(3):
            inbox.hear(id=id, **({} if id == 5 else changes)).catch(wanted())
    assert len(caplog.messages) == 1 and cause in caplog.text


class Eye:
    """Sends 2 ms of gaze at each step, and is the game's clock."""

    def __init__(self):
        self.ms = 0

    def clock(self):
        return self.ms / 1000

    def step(self, cast):
        due = slice(self.ms, self.ms + 2)
        if self.ms % 100 == 0:
            cast.send_objects(self.clock(), 1, OBJECTS)
        cast.send_gaze(MS[due] / 1000, X_PX[due], [500, 500], clock="game")
        cast.flush()
        self.ms += 2


def test_python_follows_a_saccade_to_its_landing_and_outlasts_a_restart(serve, connect):
    daemon, eye = serve(), Eye()
    cast = connect(daemon, saccades=True, clock=eye.clock)
    cast.set_drift("frozen", offset_tiles=np.divide(DRIFT_PX, 25))
    moving = {"timeout": PATIENCE_S, "meanwhile": lambda: eye.step(cast)}
    assert (cast.saccade(), cast.wait_for_saccade(-1), cast.wait_for_saccade(0.003)) == (None, None, None)

    flight = cast.wait_for_saccade(kind="hunter", **moving)
    assert (flight.phase, flight.object, flight.trial) == ("flight", 1, 1) and 0.7 < flight.t % 0.8 < 0.77
    assert flight.left_s == pytest.approx(flight.end_t - eye.clock()) and flight.left_s >= 0
    assert cast.saccade_end(flight) is None
    following = cast.wait_for_saccade(id="é 2", **moving)
    landed = cast.saccade_end(flight)
    assert (landed.id, landed.phase) == (flight.id, "landed") and following.id > flight.id
    assert landed.landing_display_px == pytest.approx([OBJECTS[0]["x"], OBJECTS[0]["y"]], abs=15)
    assert cast.saccade(**moving).id >= following.id
    with pytest.raises(TypeError, match="junction"):
        cast.send_event(0, "swap", attention=flight)
    with pytest.raises(gazecast.GazecastError, match="saccades=True"):
        connect(daemon).saccade()

    cut_short = cast.wait_for_saccade(**moving)
    daemon.close()
    serve(endpoints=daemon.endpoints)
    until(lambda: cast.alive and cast.restarts == 1)
    end = cast.saccade_end(cut_short, timeout=float("inf"))
    assert (end is None or end.run == cut_short.run) and cast.saccade() is None
    assert cast.wait_for_saccade(**moving).run == cast.run != cut_short.run


def test_a_rig_that_asked_for_saccades_is_told_that_slow_gaze_has_none(serve, connect, caplog):
    cast = connect(serve(), saccades=True)
    cast.send_gaze(np.arange(120) / 60, [500] * 120, [500] * 120, clock="game")
    until(lambda: cast.wait_for_saccade(0.05) or re.search("no saccades: .* 60 Hz", caplog.text))
    assert any("no saccades" in warning for warning in cast.warnings)


def told(script, daemon, folder):
    output, warnings = octave(TELL + script, daemon, folder)
    return [json.loads(line) for line in output.splitlines()], warnings


def test_matlab_s_quick_decoder_agrees_with_the_plain_one(serve, tmp_path):
    usual = [{}, {"object": "é" * 40, "kind": "", "trial": -3, "stale": True, "seq": 0xA174CB}, {"later": [1, 2]}]
    bodies = [FLIGHT | changes for changes in [*usual, LOST, {"t": 2}]]
    script = ""
    for count, body in enumerate(bodies):
        script += f"""
        bytes = uint8({list(msgpack.packb(body))});
        [body, isQuick] = gazecast.internal.unpackSaccade(bytes);
        tell([{count}, isQuick, isequal(body, gazecast.internal.unpack(bytes))]);
        """
    assert told(script, serve(), tmp_path)[0] == [[0, 1, 1], [1, 0, 1], [2, 1, 1], [3, 0, 1], [4, 0, 1]]


def test_matlab_follows_a_saccade_to_its_landing_and_withholds_old_news(serve, tmp_path):
    np.savetxt(tmp_path / "x.txt", X_PX)
    script = """
    global ms x lagS
    function t = gameT(), global ms lagS, t = ms / 1000 + lagS; end
    function step(gc)
        global ms x
        if mod(ms, 100) == 0
            gc.sendObjects(ms / 1000, 1, struct('id', {1, 'é 2'}, 'kind', {'hunter', 'prey'}, 'x', {575, 975}, ...
                'y', 550, 'radius', 50));
        end
        % A fixation goes by a frame at a time.
        count = ifelse(mod(ms, 400) < 300, 100, 4);
        gc.sendGaze((ms:ms + count - 1) / 1000, x(ms + (1:count)), 500 + zeros(1, count), 'clock', 'game');
        gc.flush();
        ms = ms + count;
    end
    [ms, x, lagS] = deal(0, load('x.txt'), 0);
    gc = gazecast.Client('timeout', 60, 'saccades', true, 'clock', @gameT);
    gc.setDrift('mode', 'frozen', 'offsetTiles', [1 -2]);
    moving = {'meanwhile', @() step(gc)};
    tell(isempty(gc.saccade()) && isempty(gc.waitForSaccade(0.003)));
    flight = gc.waitForSaccade(120, 'kind', 'hunter', moving{:});
    tell({flight, gameT(), isempty(gc.waitForSaccade(0)), isempty(gc.saccadeEnd(flight))});
    following = gc.waitForSaccade(120, 'id', {'é 2', 5}, 'chance', 0.6, moving{:});
    tell({following, gc.saccadeEnd(flight), gc.saccade(120, moving{:}).id});
    plain = gazecast.Client('timeout', 60);
    tell({failure(@() plain.saccade()), failure(@() gc.waitForSaccade(0, 'chance', 0.5)), ...
        failure(@() gc.waitForSaccade(0, 'id', 1, 'kind', 'a')), ...
        failure(@() gc.sendEvent(2, 'swap', 'attention', flight))});
    bystander = gazecast.Client('timeout', 60, 'saccades', true, 'saccadeMaxAgeS', 600);
    overheard = bystander.waitForSaccade(120, 'leftS', -600, moving{:});
    tell(overheard.age_s > 0 && overheard.left_s < overheard.end_t - overheard.t);
    last = ms + 400;
    while ms < last, assert(isempty(gc.waitForSaccade(0, 'leftS', 1, moving{:}))); end
    lagS = 0.025;
    last = ms + 4800;
    while ms < last, assert(isempty(gc.waitForSaccade(0, moving{:}))); end
    """
    (is_quiet, first, second, mistakes, is_aged), warnings = told(script, serve(), tmp_path)
    (flight, now_t, *are_empty), (following, landed, newest_id) = first, second
    assert is_quiet and is_aged and are_empty == [True, True]
    assert (flight["phase"], flight["object"]) == ("flight", 1) and 0.7 < flight["t"] % 0.8 < 0.77
    assert flight["left_s"] == pytest.approx(flight["end_t"] - now_t) and flight["left_s"] >= 0
    assert (following["kind"], landed["phase"], landed["id"]) == ("prey", "landed", flight["id"])
    assert following["chance"] >= 0.6 and newest_id >= following["id"] > flight["id"]
    assert landed["landing_display_px"] == pytest.approx([575, 550], abs=15)
    causes = ["'saccades', true", "needs an id or a kind", "either id or kind", "junction"]
    assert [cause for cause, mistake in zip(causes, mistakes, strict=True) if cause not in mistake] == []
    assert "late saccades in a row" in warnings


def test_matlab_is_told_that_slow_gaze_has_no_saccades(serve, tmp_path):
    script = """
    gc = gazecast.Client('timeout', 60, 'saccades', true, 'outlooks', true);
    gc.sendGaze((0:119) / 60, 500 + zeros(1, 120), 500 + zeros(1, 120), 'clock', 'game');
    for count = 1:600
        gc.waitForSaccade(0.05);
        if any(strncmp(gc.warnings(), 'there will be no saccades', 25)), break, end
    end
    """
    daemon = serve("--record", tmp_path / "day.mcap")
    assert re.search("no saccades: .* 60 Hz", told(script, daemon, tmp_path)[1])
    assert len(stop_and_load(daemon, tmp_path / "day.mcap").gaze) == 120


def swap(folder, *flags):
    """The example's counts by their labels, and its recording."""
    command = [sys.executable, ROOT / "examples/saccade_swap.py", "--trials=2", f"--out={folder}", *flags]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "clients/python")}
    output = subprocess.check_output(command, env=environment, text=True, timeout=300)
    counts = {label: int(count) for label, count in re.findall(r"^ *([\w ]+): (\d+)", output, re.MULTILINE)}
    counts["to the fruit"] = int(re.search(r"(\d+) simulated saccades to the fruit", output)[1])
    return counts, gazecast.load_recording(folder / "simulated.mcap")


def test_the_example_swaps_in_time_unless_its_display_is_slow(tmp_path):
    counts, day = swap(tmp_path / "fast")
    in_time, late = counts["swap in place before landing"], counts["swap too late"]
    assert in_time + late + counts["missed"] == counts["to the fruit"] >= 6
    assert in_time >= counts["to the fruit"] / 2 and counts["Swaps with no saccade of their own"] == 0
    assert day.events.label.tolist() == ["swap"] * (in_time + late + counts["swapped by mistake"])
    tags = day.object_frames.tag
    assert (tags != tags.shift()).sum() - 1 == len(day.events) and len(day.rejected) == 0

    slow, _ = swap(tmp_path / "slow", "--refresh-hz=60", "--display-ms=80", "--once-a-frame")
    assert slow["swap in place before landing"] == 0 < slow["swap too late"]
