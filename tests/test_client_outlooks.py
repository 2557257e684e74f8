"""Objects and outlooks in both clients, and in the reader of recordings."""

import json
import math
import os
import subprocess
import sys
import time

import msgpack
import numpy as np
import pytest
from scipy.stats import ncx2, norm

import gazecast
from gazecast.health import Health
from gazecast.outlook import build_outlook
from gazecast.outlook_inbox import OutlookInbox
from gazecast.scenes import Moment
from harness import PATIENCE_S, ROOT, run, until
from rigs import octave, stop_and_load

#: No test depends on how fast the machine is.
PATIENT = {"outlooks": True, "outlook_max_age_s": math.inf}
PREY = {"id": 7, "kind": "prey", "x": 400, "y": 300}
SCREEN_PX = [1000, 500]
#: As field names, some would be changed and some would collide.
CHANCES = {"7": 0.25, "x7": 0.125, "a b": 0.0625, "a_b": 0.03125, "end": 0.015625, "é" * 40: 0.375, "": 0.046875}
#: A thin Gaussian, a round one and the uniform, as float32 holds them exactly.
MADE_UP = {
    **{"v": 1, "seq": 1, "run": "a", "frame_seq": 1, "frame_t": 2.0, "trial": 1, "tag": {"objects": 3}, "stale": False},
    "now": {"at_px": [300.0, 200.0], "object": 7, "kind": "a b"},
    "drift_px": [20.0, -10.0],
    "ahead": [
        {"s": s, "mixture": mixture, "anywhere": anywhere, "peak_px": [s, 1.0], "objects": objects, "kinds": kinds}
        for s, mixture, anywhere, objects, kinds in [
            (0.25, [[0.5, 300.0, 200.0, 1.5, 1.5], [0.375, 500.0, 250.0, 80.0, 80.0]], 0.125, CHANCES, {"prey": 0.5}),
            (0.5, [], 1.0, {}, {}),
        ]
    ],
    **{"belief": {"prey": 1.0}, "gaze_ok": True, "latency_us": 1.0},
}
CIRCLES = [(480, 260, 100), (380, 210, 100), (280, 210, 2), (-500, 0, 50)]
RECT = (281, 100, 1200, 300)
TELL = "1;\nfunction tell(value), printf('%s\\n', jsonencode(value)); end\n"
TELL += "function m = failure(f), m = 'no error'; try, f(); catch e, m = e.message; end, end\n"


def told(script, daemon, folder):
    output, warnings = octave(TELL + script, daemon, folder)
    return [json.loads(line) for line in output.splitlines()], warnings


def exact_in_circle(x, y, radius):
    """For round Gaussians the squared distance is a noncentral χ². Each circle is wholly on or off the screen."""
    total = 0.125 * math.pi * radius**2 / math.prod(SCREEN_PX) * (x > 0)
    for weight, mean_x, mean_y, sd, _ in MADE_UP["ahead"][0]["mixture"]:
        total += weight * ncx2.cdf((radius / sd) ** 2, 2, (math.hypot(x - mean_x, y - mean_y) / sd) ** 2)
    return total


def exact_in_rect(left, top, right, bottom):
    total = 0.125 * (SCREEN_PX[0] - left) * (bottom - top) / math.prod(SCREEN_PX)
    for weight, x, y, sd, _ in MADE_UP["ahead"][0]["mixture"]:
        total += weight * np.diff(norm.cdf([left, right], x, sd))[0] * np.diff(norm.cdf([top, bottom], y, sd))[0]
    return total


def exact_regions():
    on_display = [exact_in_circle(x + 20, y - 10, radius) for x, y, radius in CIRCLES]
    rects = [exact_in_rect(*np.add(RECT, [20, -10, 20, -10])), exact_in_rect(*RECT)]
    return pytest.approx([*on_display, exact_in_circle(*CIRCLES[0]), *rects, 0.25], abs=5e-4)


def test_python_s_outlook_answers_in_one_call():
    outlook = build_outlook(MADE_UP, 0.0, SCREEN_PX)
    assert [outlook.chance(0.25, id=seven) for seven in (7, "7", 7.0, np.uint8(7), [7, "7"])] == [0.25] * 5
    assert (outlook.chance(0.25, id=np.array([7, 8])), outlook.chance(0.25, id=[7, "x7"])) == (0.25, 0.375)
    assert [outlook.chance(0.35 - 0.1, kind="prey"), outlook.chance(0.5, kind="prey")] == [0.5, 0]
    assert (outlook.peak_px(0.5), outlook.now.object) == ([0.5, 1], 7)
    assert [
        *(outlook.chance_in_circle(0.25, (x, y), radius) for x, y, radius in CIRCLES),
        outlook.chance_in_circle(0.25, CIRCLES[0][:2], CIRCLES[0][2], pixels="tracker"),
        outlook.chance_in_rect(0.25, RECT),
        outlook.chance_in_rect(0.25, RECT, pixels="tracker"),
        outlook.chance_in_rect(0.5, (-math.inf, 0, 500, 250), pixels="tracker"),
    ] == exact_regions()
    with pytest.raises(ValueError, match=r"horizons are 0\.25, 0\.5"):
        outlook.chance(250, kind="prey")
    with pytest.raises(ValueError, match="left, top, right, bottom"):
        outlook.chance_in_rect(0.25, (500, 300, 100, 100))


#: Each step is a trial, the prey's chance, the kind that gaze is on, and whether a trigger at 0.5 fires.
RISES = [(1, 0.75, "", 1), (1, 0.25, "", 0), (1, 0.5, "", 1), (1, 0.75, "", 0), (1, 0.25, "", 0), (1, 0.75, "prey", 0)]
RISES += [(1, 0.75, "", 0), (2, 0.75, "", 1), (2, 0.25, "prey", 0), (2, 0.75, "wolf", 1)]


def test_a_trigger_fires_once_for_each_rise():
    trigger = gazecast.Trigger(0.25, kind="prey", threshold=0.5)
    for trial, chance, kind, fires in RISES:
        ahead = [MADE_UP["ahead"][0] | {"kinds": {"prey": chance}}]
        body = MADE_UP | {"trial": trial, "ahead": ahead, "now": MADE_UP["now"] | {"kind": kind or None}}
        assert (trigger.fires(None), trigger.fires(build_outlook(body, 0.0, SCREEN_PX))) == (False, fires)


def test_only_a_current_outlook_is_handed_over(caplog):
    inbox = OutlookInbox(Health("a"), 50.0, {"geometry": {"size_px": SCREEN_PX}})

    def take(game_t=2.0, paused_s=0.0, has_frames=True, **changes):
        then_s = time.monotonic() - paused_s
        inbox.put(msgpack.packb(MADE_UP | changes), then_s)
        return inbox.take_unread(Moment(game_t, 1, then_s) if has_frames else None)

    assert 7 <= take(game_t=5.0, paused_s=4).age_s < 50
    assert take(has_frames=False) and inbox.take_unread(None) is None
    withheld = [take(run="b"), take(trial=2), take(game_t=1.9), take(stale=True), take(game_t=53.0), take(paused_s=51)]
    assert [*withheld, take(paused_s=51, has_frames=False)] == [None] * 7 and not caplog.messages
    assert not any(take(paused_s=51) for _ in range(30))
    assert len(caplog.messages) == 1 and "10 late outlooks in a row" in caplog.text
    inbox.forget(last_frame=1)
    assert take() is None and take(frame_seq=2)


def test_python_sends_objects_and_reads_their_outlooks(serve, connect, tmp_path, caplog):
    daemon = serve("--record", tmp_path / "day.mcap")
    unasked, cast = connect(daemon), connect(daemon, **PATIENT)
    wolf = gazecast.Object("wolf", "predator", np.float32(900.5), np.int16(20), hidden=np.True_)
    objects = [PREY | {"id": np.int64(7), "radius": 12, "sprite": object()}, wolf, PREY | {"id": 8, "x": np.nan}]
    first = cast.outlook_for(cast.send_objects(0.0, 1, objects, tag={"block": 2}), PATIENCE_S)
    assert (first.seq, first.frame_seq, first.tag, first.now.at_px) == (1, 1, {"block": 2}, None)
    assert cast.outlook() is None, "it is handed over once"
    cast.send_gaze(np.arange(10) / 500, [405] * 10, [300] * 10, clock="game")
    cast.flush()
    cast.send_objects(0.02, 1, objects)
    seen = cast.outlook(PATIENCE_S)
    assert (seen.now.object, seen.now.kind) == (7, "prey")
    assert seen.chance(0.1, id=7) == seen.chance(0.1, kind="prey") > 0 == seen.chance(0.1, id="wolf")
    assert seen.chance_in_circle(0.1, (960, 540), 1e5) == pytest.approx(1, abs=1e-4)
    with pytest.raises(TypeError, match="junction"):
        cast.send_event(0.02, "stimulate", attention=seen)
    with pytest.raises(gazecast.GazecastError, match="outlooks=True"):
        unasked.outlook()

    last = cast.send_objects(0.04, 1, [], phase="won")
    cast.reset()
    assert cast.outlook_for(last, 0.05) is None
    cast.send_objects(0.06, 2, [PREY, PREY])
    until(lambda: cast.status() and "refused 1 on the game socket" in caplog.text)
    day = stop_and_load(daemon, tmp_path / "day.mcap")
    assert day.object_frames[["seq", "phase", "objects"]].values.tolist()[1:] == [[2, "playing", 2], [3, "won", 0]]
    assert day.objects.values.tolist()[2:] == [
        [2, 0.02, 1, 7, "prey", 400, 300, 12, False],
        [2, 0.02, 1, "wolf", "predator", 900.5, 20, 0, True],
    ]
    assert day.outlooks.s.tolist() == [0.1, 0.25, 0.5] * 3 and day.outlooks.kinds_prey[8] == 0
    row = day.outlooks.loc[3]
    assert (row.kinds_prey, row.objects, row.now_object) == (seen.chance(0.1, id=7), seen.at(0.1).objects, "7")
    assert np.array_equal(row.mixture, seen.at(0.1).mixture) and row.peak_px_x == seen.peak_px(0.1)[0]
    assert len(day.frames) == len(gazecast.load_recording(day.path, frames=False).objects) == 0


def test_python_keeps_a_prediction_through_many_outlooks_and_outlasts_a_restart(serve, connect, tmp_path):
    daemon = serve("--record", tmp_path / "day.mcap")
    rig, idle = connect(daemon), connect(daemon, **PATIENT)
    ghosts = {"ghosts": [((12, 6), "normal"), ((6, 9), "scared")], "ghosts_hidden": np.array([False, True])}
    for count in range(100):
        pixels = {"pacman_px": np.array([745.5, 302]), "ghosts_px": np.array([[920, 303], [np.nan, np.nan]])}
        rig.send_frame(count / 1e4, 1, (4 + (count > 0), 6), **ghosts, **pixels)
    rig.flush()
    prediction = idle.latest(PATIENCE_S)
    # The daemon may call the end of that burst stale.
    frame = until(lambda: idle.outlook_for(rig.send_frame(time.monotonic(), 1, (5, 6)), 1)).frame_seq
    assert frame > 100
    assert prediction.frame_seq == 2
    frames = stop_and_load(daemon, tmp_path / "day.mcap").frames
    assert frames.loc[0, ["pacman_px_x", "ghost1_px_y", "ghost2_hidden"]].tolist() == [745.5, 303, True]
    assert "ghost2_px_x" not in frames

    until(lambda: not idle.alive)
    serve(endpoints=daemon.endpoints)
    until(lambda: idle.alive and idle.restarts == 1)
    assert idle.outlook_for(frame) is None
    assert until(lambda: idle.outlook_for(idle.send_objects(0, 1, [PREY]), 1)).run == idle.run


def test_matlab_s_outlook_answers_in_one_call(serve, tmp_path):
    (tmp_path / "outlook.bin").write_bytes(msgpack.packb(MADE_UP, use_single_float=True))
    rises = "; ".join(f"{trial}, {chance}, '{kind}'" for trial, chance, kind, _ in RISES)
    script = f"""
    body = gazecast.internal.unpackOutlook(fread(fopen('outlook.bin'), [1 Inf], '*uint8'));
    o = gazecast.Outlook(body, 0, {SCREEN_PX});
    ids = {{{", ".join(map(repr, CHANCES))}, int8(7), [7 8], {{7, 'x7', '7'}}}};
    tell(cellfun(@(id) o.chance(0.25, 'id', id), ids));
    tell([o.chance(0.35 - 0.1, 'kind', 'prey'), o.chance(0.5, 'kind', 'prey'), o.peakPx(0.5), o.tag.objects]);
    circles = reshape({np.ravel(CIRCLES).tolist()}, 3, []);
    inCircle = @(k, varargin) o.chanceInCircle(0.25, circles(1:2, k), circles(3, k), varargin{{:}});
    tell([arrayfun(inCircle, 1:4), inCircle(1, 'pixels', 'tracker'), o.chanceInRect(0.25, {list(RECT)}), ...
        o.chanceInRect(0.25, {list(RECT)}, 'pixels', 'tracker'), ...
        o.chanceInRect(0.5, [-Inf 0 500 250], 'pixels', 'tracker')]);
    tell(failure(@() o.chance(250, 'kind', 'prey')));
    trigger = gazecast.Trigger(0.25, 'kind', 'prey', 'threshold', 0.5);
    for step = {{{rises}}}.'
        [body.trial, body.ahead(1).kinds.chances, body.now.kind] = step{{:}};
        tell(trigger.fires([]) || trigger.fires(gazecast.Outlook(body, 0, [1 1])));
    end
    """
    (by_id, others, regions, mistake, *fired), _ = told(script, serve(), tmp_path)
    assert (by_id, others) == ([*CHANCES.values(), 0.25, 0.25, 0.375], [0.5, 0, 0.5, 1, 3])
    assert regions == exact_regions() and "horizons are 0.25, 0.5" in mistake
    assert fired == [fires for *_, fires in RISES]


def test_matlab_sends_objects_and_reads_their_outlooks(serve, tmp_path):
    script = """
    gc = gazecast.Client('timeout', 60, 'outlooks', true, 'outlookMaxAgeS', 600);
    objects = struct('id', {7, 'é 1', int8(9), 10}, 'kind', {'prey', 'a very long kind é', 3, 'prey'}, ...
        'x', {int16(400), 900.5, 1, NaN}, 'y', 300, 'radius', {12, [], NaN, 1}, 'hidden', {false, [], 1, 0});
    first = gc.outlookFor(gc.sendObjects(0, 1, objects, 'tag', 'x'), 60);
    tell({first.seq, first.tag, isempty(first.now.at_px), isempty(gc.outlook())});
    gc.sendGaze((0:9) / 500, 900 + zeros(1, 10), 300 + zeros(1, 10), 'clock', 'game');
    gc.flush();
    gc.sendObjects(0.02, 1, {rmfield(objects(1), 'hidden'); rmfield(objects(2), 'radius')});
    seen = gc.outlook(60);
    tell({seen.now.object, seen.chance(0.1, 'id', 'é 1'), seen.chance(0.1, 'kind', objects(2).kind)});
    tell(seen.at(0.1).mixture);
    last = gc.sendObjects(0.04, 1, [], 'phase', 'won');
    gc.reset();
    tell(isempty(gc.outlookFor(last, 0.05)));
    gc.sendObjects(0.06, 2, struct('id', num2cell((1:300).'), 'kind', 'dot', 'x', 1, 'y', 2));
    gc.sendFrame(1, 3, [5 9], 'pacmanPx', [745.5; 302], 'ghosts', [13 9; 7 12], 'ghostsPx', [920 303; NaN NaN], ...
        'ghostsHidden', [0 1]);
    plain = gazecast.Client('timeout', 60);
    tell({failure(@() gc.sendObjects(2, 4, struct('id', 1))), failure(@() plain.outlook()), ...
        failure(@() gc.sendObjects(2, 4, struct('id', 1, 'kind', 'a', 'x', [1 2], 'y', [1 2]))), ...
        failure(@() gc.sendEvent(2, 'stimulate', 'attention', seen))});
    gc.flush();
    """
    daemon = serve("--record", tmp_path / "day.mcap")
    (first, seen, mixture, is_forgotten, mistakes), _ = told(script, daemon, tmp_path)
    day = stop_and_load(daemon, tmp_path / "day.mcap")
    assert (first, is_forgotten, len(day.rejected)) == ([1, "x", True, True], True, 0)
    assert day.object_frames.objects.tolist() == [3, 2, 0, 300]
    assert day.objects.loc[:2, "id":].values.tolist() == [
        [7, "prey", 400, 300, 12, False],
        ["é 1", "a very long kind é", 900.5, 300, 0, False],
        [9, "3", 1, 300, 0, True],
    ]
    chance = pytest.approx(day.outlooks.objects[3]["é 1"])
    assert seen == ["é 1", chance, chance]
    np.testing.assert_allclose(mixture, day.outlooks.mixture[3])
    assert day.frames.loc[0, ["pacman_px_x", "ghost1_px_y", "ghost2_hidden"]].tolist() == [745.5, 303, True]
    causes = ["id, kind, x and y", "'outlooks', true", "needs one x", "junction"]
    assert [cause for cause, mistake in zip(causes, mistakes, strict=True) if cause not in mistake] == []

    run("export", tmp_path / "day.mcap", "--rows=objects", "-o", tmp_path / "objects.mat")
    (loaded,), _ = told("day = gazecast.loadExport('objects.mat'); tell(day.id(1:3));", daemon, tmp_path)
    assert loaded == ["7", "é 1", "9"]


def test_matlab_withholds_old_outlooks_and_drops_a_backlog_but_keeps_its_prediction(serve, tmp_path):
    script = """
    idle = gazecast.Client('timeout', 60, 'outlooks', true, 'outlookMaxAgeS', 600);
    gc = gazecast.Client('timeout', 60, 'outlooks', true, 'outlookMaxAgeS', 0);
    for count = 0:99
        frame = gc.sendFrame(count / 1e4, 1, [5 + (count > 0), 9], 'pellets', [7 7; 7 6; 10 9]);
        assert(isempty(gc.outlookFor(frame, 60 * (count < 12))));
    end
    gc.flush();
    pause(0.5);
    tell({isempty(idle.outlook()), idle.latest(60).frame_seq, idle.alive()});
    seen = [];
    for count = 1:300
        if isempty(seen), seen = idle.outlookFor(idle.sendObjects(1, 2, []), 0.1); end
    end
    tell(seen.trial);
    """
    answers, warnings = told(script, serve(), tmp_path)
    assert answers == [[True, 2, True], 2]
    assert warnings.count("10 late outlooks in a row") == 1 and "stopped answering" not in warnings


def test_the_example_marks_each_trigger(tmp_path):
    command = [sys.executable, ROOT / "examples/prey_pursuit.py", "--seconds=4", "--threshold=0.02", "--out=out"]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "clients/python")}
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True, timeout=300)
    day = gazecast.load_recording(tmp_path / "out/simulated.mcap")
    assert (len(day.object_frames), len(day.rejected)) == (240, 0) and len(day.events) > 0
    assert "simulated" in output and f"{(day.events.label == 'sham').sum()} shams" in output
    acted_on = day.outlooks.query("s == 0.5").set_index("frame_seq").loc[[data["frame"] for data in day.events.data]]
    assert (acted_on.kinds_prey >= 0.02).all() and (acted_on.now_kind != "prey").all()
