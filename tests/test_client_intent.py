"""The joystick and `intent` in both clients, and in what is exported or loaded of their recording."""

import io
import json
import math

import msgpack
import numpy as np
import pandas as pd
import pytest

import gazecast
from gazecast.outlook import build_outlook
from harness import PATIENCE_S, ROOT, run
from play import frames, lab_log, records
from rigs import stop_and_load
from test_client_outlooks import MADE_UP, PATIENT, told

INTENT = [f"intent_{way}" for way in gazecast.DIRECTIONS]
#: In the lab's tiles, he comes to the junction at (7, 9), pushes up and goes up.
TILES = [(5, 9), (6, 9), (7, 9), (7, 8)]
PUSHES = [None, "up", "up", None]


def published(path, topic):
    return [msgpack.unpackb(body) for _, body in records(path, topic)]


def exported(path, rows):
    return pd.read_csv(io.StringIO(run("export", path, "--rows", rows)))


def names(column):
    return [name or None for name in column.fillna("")]


def test_python_gets_what_was_published_and_so_do_the_tables(serve, connect, tmp_path):
    path = tmp_path / "day.mcap"
    daemon = serve("--record", path, "--player", tmp_path / "own.player")
    cast = connect(daemon, origin=(1, 3), **PATIENT)
    for step, (tile, pushed) in enumerate(zip(TILES, PUSHES, strict=True)):
        cast.send_frame(step / 100, 1, tile, joystick=pushed)
        cast.flush()
    seen = cast.latest(PATIENCE_S)
    cast.send_frame(0.04, 1, TILES[-1], phase="won")
    assert (cast.player("save")["unsaved_turns"], cast.status()["turns"]["with_joystick"]) == (0, 1)
    assert cast.turns["intent"]["log_loss"] == pytest.approx(-math.log(seen.intent[0]))
    day = stop_and_load(daemon, path)
    [attention], outlooks = published(path, "attention"), published(path, "outlook")
    assert (seen.intent, seen.intent_turn, seen.joystick_ok) == (attention["intent"], "up", True)
    outlook = build_outlook(outlooks[2], 0, (1, 1), cast.origin)
    assert (outlook.junction, outlook.intent, outlook.intent_turn) == ((7, 9), outlooks[2]["intent"], "up")

    junctions, by_frame = exported(path, "junctions"), exported(path, "outlooks").drop_duplicates("outlook_seq")
    assert (junctions.intent_predicted[0], junctions.joystick[0]) == ("up", "up")
    assert names(by_frame.joystick) == names(day.frames.joystick) == [*PUSHES, None]
    for table in (junctions, day.junctions()):
        assert (table.loc[0, INTENT].tolist(), table.joystick_ok[0]) == (pytest.approx(attention["intent"]), 1)
    expected = [(found["junction"] or [np.nan] * 2) + (found["intent"] or [np.nan] * 4) for found in outlooks]
    assert outlooks[-1]["intent"] is None
    for table in (by_frame, day.outlooks.drop_duplicates("seq")):
        np.testing.assert_allclose(table[["junction_x", "junction_y", *INTENT]], expected)
        assert table.joystick_ok.tolist()[:3] == [0, 1, 1]
    assert json.loads(run("inspect", path, "--json"))["joystick"] == {"present": True, "pushed_frames": 2}


def test_python_takes_a_joystick_as_rigs_hold_it_and_gives_an_outlook_s_junction_in_their_tiles(
    serve, connect, tmp_path
):
    daemon = serve("--record", tmp_path / "day.mcap")
    cast = connect(daemon, origin=(1, 3), **PATIENT)
    for mistake in (5, -1, 1.5, True, "north", (0, 1), np.array([1, 2])):
        with pytest.raises(ValueError, match="joystick is up"):
            cast.send_frame(0, 1, (7, 9), joystick=mistake)
    for joystick in (0, "", math.nan, 1, 2.0, np.uint8(3), np.float32(4), "Left"):
        cast.send_frame(0, 1, (7, 9), joystick=joystick)
        cast.flush()
    assert cast.outlook_for(cast.send_frame(0.1, 1, (7, 9)), PATIENCE_S).junction == (7, 9)
    day = stop_and_load(daemon, tmp_path / "day.mcap")
    assert names(day.frames.joystick) == [None, None, None, *gazecast.DIRECTIONS, "left", None]


def test_python_reads_an_older_daemon_s_messages():
    outlook = build_outlook(MADE_UP, 0, (1, 1), (1, 3))
    assert (outlook.junction, outlook.intent, outlook.intent_turn, outlook.joystick_ok) == (None, None, None, False)
    body = json.loads((ROOT / "proto/golden/attention.json").read_text())
    older = {key: value for key, value in body.items() if key not in ("intent", "joystick_ok")}
    seen = gazecast.messages.build(gazecast.Attention, older)
    assert (seen.intent, seen.intent_turn, seen.joystick_ok) == (None, None, False)


def test_matlab_sends_a_joystick_and_gets_what_was_published(serve, tmp_path):
    (tmp_path / "older.bin").write_bytes(msgpack.packb(MADE_UP, use_single_float=True))
    script = """
    gc = gazecast.Client('timeout', 60, 'outlooks', true, 'outlookMaxAgeS', Inf);
    gc.sendFrame(0, 1, [5 9], 'joystick', 0);
    gc.flush();
    frame = gc.sendFrame(0.01, 1, [6 9], 'joystick', 1);
    p = gc.waitFor(frame, 60);
    o = gc.outlookFor(frame, 60);
    tell({p.intent, p.intent_turn, p.joystick_ok, o.intent, o.intent_turn, o.joystick_ok, o.junction});
    for joystick = {int8(2), 3, 4, 'Left', {'up'}, NaN, '', []}
        gc.sendFrame(0.02, 1, [6 9], 'joystick', joystick{1});
    end
    gc.flush();
    o = gc.outlookFor(gc.sendFrame(0.03, 1, [6 9], 'phase', 'won'), 60);
    older = gazecast.internal.unpackOutlook(fread(fopen('older.bin'), [1 Inf], '*uint8'));
    older = gazecast.Outlook(older, 0, [1 1], [1 3]);
    tell({o.junction, o.intent, o.intent_turn, older.junction, older.intent, older.intent_turn, older.joystick_ok});
    refuse = @(joystick) failure(@() gc.sendFrame(0, 1, [5 9], 'joystick', joystick));
    tell(cellfun(refuse, {5, 1.5, true, 'north', [0 1]}, 'UniformOutput', false));
    """
    path = tmp_path / "day.mcap"
    daemon = serve("--record", path)
    seen, absent, mistakes = told(script, daemon, tmp_path)[0]
    day = stop_and_load(daemon, path)
    announced, revised = published(path, "attention")[0]["intent"], published(path, "outlook")[1]["intent"]
    assert seen == [pytest.approx(announced), "up", True, pytest.approx(revised), "up", True, [7, 9]]
    assert absent == [[]] * 6 + [False]
    assert all(mistake.startswith("joystick is up") for mistake in mistakes)
    assert names(day.frames.joystick) == [None, *gazecast.DIRECTIONS, "left", "up", None, None, None, None]


def test_inspect_says_whether_a_log_has_a_joystick(tmp_path):
    header, *rows = lab_log(frames(4)).splitlines()
    with_codes = [f"{header},handler", *(f"{row},{code}" for row, code in zip(rows, (0, 3, 4, 0), strict=True))]
    for lines, pushed in (([header, *rows], 0), (with_codes, 2)):
        (tmp_path / "log.csv").write_text("\n".join(lines) + "\n")
        report = json.loads(run("inspect", tmp_path / "log.csv", "--json"))
        assert report["joystick"] == {"present": pushed > 0, "pushed_frames": pushed}
