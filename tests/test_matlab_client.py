"""The MATLAB client, under Octave, against the real daemon."""

import json
import subprocess

import msgpack
import numpy as np
import pytest

from harness import PATIENCE_S, ROOT, receive, run, until
from rigs import octave, start_octave, stop_and_load

#: Starts each script. In the lab's tiles, Pac-Man comes along row 9 to the junction at (7, 9).
PRELUDE = """
1;
function seq = approach(gc, trial, t, varargin)
    gc.sendFrame(t, trial, [5 9], varargin{:});
    seq = gc.sendFrame(t + 0.01, trial, [6 9], varargin{:});
end
function message = failure(action)
    message = 'no error';
    try, action(); catch problem, message = problem.message; end
end
function tell(value)
    printf('%s\\n', jsonencode(value));
    fflush(stdout);
end
function await(condition)
    started = tic;
    while ~condition(), assert(toc(started) < 60); pause(0.01); end
end
gc = gazecast.Client('timeout', 60);
"""


def told(output):
    return [json.loads(line) for line in output.splitlines()]


def test_the_lab_s_tiles_and_codes_give_the_prediction_that_python_gets(serve, connect, tmp_path):
    script = """
    seq = approach(gc, 'é-1', 0, 'Ghosts', [NaN NaN; 13 9], 'modes', [1 4], 'pellets', [10 9; 7 6], ...
        'energizers', [2; 5], 'fruit', [7 12], 'fruitKind', 7, 'game', 3, 'tag', struct('block', -300, 'on', true));
    p = gc.waitFor(seq, 60);
    tell(p);
    tell(isempty(gc.latest()));
    gc.sendEvent(0.02, 'stimulate', 'attention', p, 'data', struct('uA', 40), 'exclude', [0.02 0.1]);
    gc.sendFrame(0.4, 'é-1', [7 9], 'game', 3, 'ghosts', [13 9], 'modes', 'beaten', 'fruit', [], 'fruitKind', 7);
    gc.sendFrame(0.8, 'é-1', int8([7 8]), 'game', 3, 'ghosts', [13 9; 0 18], 'modes', {'flashing', 'normal'});
    gc.finish();
    found = [];
    while isempty(found), found = gc.outcomes(); end
    tell(found);
    tell(gc.status().inputs.game);
    """
    daemon = serve("--record", tmp_path / "day.mcap")
    seen, is_handed_once, outcome, counts = told(octave(PRELUDE + script, daemon, tmp_path)[0])
    cast = connect(serve())
    board = {"ghosts": [None, ((12, 6), "scared")], "pellets": [(9, 6), (6, 3)], "energizers": [(1, 2)]}
    for x in (4, 5):
        frame = cast.send_frame(x / 100, 1, (x, 6), **board, fruit=((6, 9), "melon"))
    expected = cast.wait_for(frame, PATIENCE_S)
    assert (seen["junction"], seen["trial"], seen["tag"]) == ([7, 9], "é-1", {"block": -300, "on": True})
    assert (seen["turn"], seen["choice"]) == (expected.turn, pytest.approx(expected.choice))
    for name in ("rollout", "forecast", "forecast_tracker"):
        np.testing.assert_allclose(seen[name], getattr(expected, name), atol=1e-9)
    assert is_handed_once
    assert (outcome["ending"], outcome["direction"], counts["received"], counts["rejected"]) == ("crossed", "up", 5, 0)
    day = stop_and_load(daemon, tmp_path / "day.mcap")
    assert day.frames.loc[2:, ["ghost1_mode", "ghost2_x"]].fillna(99).values.tolist() == [
        ["beaten", 99],
        ["flashing", -1],
    ]
    assert day.frames.energizers[0].tolist() == [[1, 2]]

    run("export", tmp_path / "day.mcap", "-o", tmp_path / "day.mat")
    script = """
    day = gazecast.loadExport('day.mat');
    tell({day.junction_x, day.junction_y, day.trial{1}, day.event_label{1}, day.ending{1}, ...
        squeeze(day.forecast(1, :, :))});
    day = gazecast.loadExport('day.mat', 'origin', [1 1]);
    tell(day.junction_y);
    tell(failure(@() gazecast.loadExport('day.csv')));
    """
    loaded, y, refusal = told(octave(PRELUDE + script, serve(), tmp_path)[0])
    assert (loaded, y) == ([7, 9, "é-1", "stimulate", "crossed", seen["forecast"]], 7)
    assert "gazecast export RECORDING -o day.mat" in refusal


def test_the_eyelink_s_queue_is_forwarded(serve, tmp_path):
    script = """
    samples = -32768 * ones(31, 5000);
    samples(1, :) = 7000 + (0:4999) / 2;
    samples([13 15 17], :) = [900 + zeros(1, 5000); 1:5000; 300 + zeros(1, 5000)];
    samples([12 14 16], 2:3) = [0 700; 4 5; 100 200];
    samples([13 15 17], 3:4) = -32768;
    samples(:, 61) = -32768;
    samples(1, 62) = 2 ^ 32 - 32768;
    eyes = gazecast.EyelinkBridge(gc, 'clock', @() 2.5);
    Eyelink('Arrive', samples(:, 1:59));
    [kept, events] = eyes.forward();
    tell([size(kept), size(events)]);
    eyes.forward();
    eyes.send(samples(:, 60));
    eyes.send(samples(:, 61));
    eyes.send(samples(:, 62:end));
    tell(eyes.timeless);
    left = gazecast.EyelinkBridge(gc, 'eye', 'left');
    left.send(samples(:, 1:3));
    gc.flush();
    tell(gc.status().inputs.gaze.rejected);
    """
    daemon = serve("--record", tmp_path / "gaze.mcap")
    assert told(octave(PRELUDE + script, daemon, tmp_path)[0]) == [[31, 59, 30, 3], 2, 0]
    day = stop_and_load(daemon, tmp_path / "gaze.mcap")
    np.testing.assert_allclose(day.gaze.t[:-3], 7 + np.delete(np.arange(5000), [60, 61]) / 2000, rtol=0, atol=1e-9)
    expected = [[1, 300, 900], [2, 300, 900], [5, 200, 700], [np.nan] * 3, [5, 300, 900]]
    np.testing.assert_array_equal(day.gaze[["x", "y", "pupil"]][:5], expected)
    np.testing.assert_array_equal(day.gaze.x[-3:], [np.nan, np.nan, 5])
    assert day.sync.loc[0, ["game_t", "tracker_t"]].tolist() == [2.5, 7.029]


def test_it_reads_the_newest_after_a_stall_and_outlasts_a_restart(serve, connect, tmp_path):
    script = f"""
    gc.addMaze('mine', strsplit(strtrim(fileread('{ROOT}/mazes/2019.txt'))));
    tell('stalling');
    input('');
    p = gc.latest();
    tell({{p.seq, p.stale, isempty(gc.latest()), numel(gc.outcomes()), gc.alive()}});
    await(@() ~gc.alive());
    while ~gc.dropped, gc.sendSync(0, 0); pause(0.01); end
    approach(gc, 1, 0);
    tell(gc.dropped);
    await(@() gc.alive() && gc.restarts() == 1);
    gc.flush();
    p = gc.waitFor(approach(gc, 2, 1, 'maze', 'mine'), 60);
    tell([p.seq, gc.status().inputs.game.received]);
    pause(0.81);
    tell(gc.waitFor(p.frame_seq).stale);
    """
    daemon = serve()
    other, rig = daemon.subscriber("attention"), connect(daemon)
    with start_octave(PRELUDE + script, daemon, tmp_path, stdin=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == '"stalling"\n', process.stderr.read()
            for trial in range(40):
                rig.send_frame(trial, trial, (4, 6))
                assert rig.wait_for(rig.send_frame(trial + 0.01, trial, (5, 6)), PATIENCE_S)
            while receive(other)[1].get("trial") != 39:
                pass
            # Two more status messages are at least a second.
            assert [receive(other)[0] for _ in range(2)] == ["status"] * 2
            print("0", file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline()) == [40, True, True, 39, True]
            daemon.close()
            assert process.stdout.readline() == "3\n"
            serve(endpoints=daemon.endpoints)
            output, warnings = process.communicate(timeout=4 * PATIENCE_S)
        finally:
            process.kill()
    assert told(output) == [[1, 2], True], warnings
    assert all(words in warnings for words in ("stopped answering", "has restarted", "is back"))


def test_commands_the_feature_task_and_mistakes(serve, tmp_path):
    (tmp_path / "config.toml").write_text('[recording]\nfolder = "."\n')
    gone, daemon = serve(), serve("--config", tmp_path / "config.toml")
    gone.close()
    script = f"""
    gc.startRecording('day');
    gc.sendTrial(1);
    tell(gc.focus(60).belief);
    gc.sendTrial(1, 'id', 1, 'chosen', 4, 'rewarded', 1, 'looking', [0 0 0 2 0 0 0 0 0]);
    tell(gc.focus(60).belief);
    gc.sendGaze((0:1100)' / 1000, 50 * ones(1101, 1), 50 * ones(1101, 1), 'clock', 'game');
    gc.flush();
    gc.sendTrial(1, 'id', 2, 'areas', [2 0 0 100 100; 3 100 0 200 100], 'span', [0.2 1]);
    tell(find(gc.focus(60).looking));
    gc.reset();
    tell(gc.stopRecording());
    tell({{failure(@() gc.stopRecording()), failure(@() gc.sendFrame(0, 1, [5 9], 'pelets', [])), ...
        failure(@() gc.sendFrame(0, 1, [5 9], 'pellets', ones(2, 5))), ...
        failure(@() gc.sendFrame(0, 1, [5 9], 'ghosts', [5 9], 'modes', 0)), failure(@() gc.sendGaze(1:2, 1, 1)), ...
        failure(@() gazecast.Client('control', 'ipc:///nowhere')), ...
        failure(@() gazecast.Client('control', '{gone.endpoints["control"]}', 'timeout', 0.1))}});
    gc.sendFrame(0, 1, [1 3]);
    await(@() gc.alive() && any(strfind(lastwarn(), 'refused 1 on the game socket')));
    gc.shutdown();
    """
    first, second, looked, path, mistakes = told(octave(PRELUDE + script, daemon, tmp_path)[0])
    assert (first, np.argmax(second), looked) == (pytest.approx([1 / 9] * 9), 3, 2)
    assert path.endswith("day.mcap")
    causes = ["nothing is being", "'pelets'", "is 2 by 5", "from 1 to 5", "as many", "not a TCP", "gazecast serve"]
    assert [cause for cause, mistake in zip(causes, mistakes, strict=True) if cause not in mistake] == []
    until(lambda: daemon.process.poll() == 0)


def test_its_messagepack_agrees_with_python_s(serve, tmp_path):
    numbers = [0, 127, 128, 255, 256, 70_000, 2**40, -1, -32, -33, -200, -40_000, -(2**40), 0.25]
    value = {"numbers": numbers * 2, "texts": ["", "µ" * 20, "a" * 300], "flag": False}
    value["wide"] = {f"key{index}": index for index in range(20)}
    (tmp_path / "in.bin").write_bytes(msgpack.packb(value | {"nothing": None, "bytes": b"\x01\xff", "2019": 1}))
    script = """
    value = gazecast.internal.unpack(fread(fopen('in.bin'), [1 Inf], '*uint8'));
    value.matrix = [1 2 3; 4 5 6];
    file = fopen('out.bin', 'w');
    fwrite(file, gazecast.internal.pack(value));
    fclose(file);
    """
    octave(script, serve(), tmp_path)
    more = {"nothing": None, "bytes": [1, 255], "x2019": 1, "matrix": [[1, 2, 3], [4, 5, 6]]}
    assert msgpack.unpackb((tmp_path / "out.bin").read_bytes()) == value | more


def test_an_eye_that_is_not_tracked_is_reported_steadily(serve, tmp_path):
    script = """
    samples = -32768 * ones(31, 2000);
    samples(1, :) = 5000 + 20 * (1:2000);
    samples([13 15 17], :) = 500;
    for eye = {'left', 'right', 'both'}
        eyes = gazecast.EyelinkBridge(gc, 'eye', eye{1});
        for first = 1:100:2000, eyes.send(samples(:, first:first + 99)); end
    end
    """
    warnings = octave(PRELUDE + script, serve(), tmp_path)[1]
    assert warnings.count("eye has no gaze") == warnings.count("the left eye has no gaze, and the other has") == 2
