"""Stale predictions, excluded spans and splits, in `eval`, `fit` and `dataset`, on recordings of simulated play."""

import io
import json
import random
import tomllib

import msgpack
import numpy as np
import pandas as pd
import pytest
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer

from harness import Daemon, refusal, run
from play import MAZE, STEP_S, Rig, frames, gaze, pixel, stop

#: Seconds of game time. No edge is near the start or the end of a window.
SPAN = [40.1, 70.1]


def play(count=300, look=lambda t, tile: tile, **keys):
    """Games of 100 frames, with gaze at `look(t, tile)` of a tile near Pac-Man's."""
    rng = random.Random(0)
    for state in frames(count):
        near = [at + rng.gauss(0, 1) for at in state["pacman"]]
        game = state["seq"] // 100
        yield "frame", state | {"game": game, "tag": {"uA": [100, 20.0, None][game % 3], "arm": "<b>"}} | keys
        yield "gaze", gaze(state["t"], state["t"] + STEP_S, lambda t, near=near: pixel(*look(t, near)))


def event(span, **keys):
    return "event", {"t": span[0], "label": "stimulate", "exclude": span, **keys}


def record(path, messages, before=(), finish_before=False):
    """Records `messages`. The daemon takes those in `before` first, unrecorded. No prediction is stale."""
    live = path.with_suffix(".live.mcap")
    config = path.with_suffix(".rig.toml")
    config.write_text('[recording]\nfolder = "."\n')
    daemon = Daemon(path.with_suffix(".log"), "--config", config)
    try:
        rig = Rig(daemon, topics=()).play(before)
        if finish_before:
            daemon.ask("finish")
        assert daemon.ask("record", action="start", name=live.name)["ok"]
        rig.play(messages)
        stop(daemon)
    finally:
        daemon.close()
    return with_stale(live, path, lambda attention: False)


def with_stale(source, path, is_stale, topic="attention"):
    """Copies a recording, with `stale` as given and not as this machine's load made it."""
    with source.open("rb") as original, path.open("wb") as copy:
        reader = make_reader(original)
        writer = Writer(copy, use_chunking=False, compression=CompressionType.NONE)
        writer.start()
        for metadata in reader.iter_metadata():
            writer.add_metadata(metadata.name, metadata.metadata)
        channels = {}
        for _, channel, message in reader.iter_messages(log_time_order=False):
            if channel.topic not in channels:
                channels[channel.topic] = writer.register_channel(channel.topic, "msgpack", 0)
            body = message.data
            if channel.topic == topic:
                published = msgpack.unpackb(body)
                body = msgpack.packb(published | {"stale": is_stale(published)})
            writer.add_message(channels[channel.topic], message.log_time, body, message.publish_time, message.sequence)
        writer.finish()
    return path


def evaluate(*arguments):
    return json.loads(run("eval", "--json", *arguments))


def exported(path):
    return pd.read_csv(io.StringIO(run("export", path)))


def touched(rows, *spans):
    ends = rows[["expires_t", "left_t"]].max(axis=1)
    return np.any([(rows.frame_t <= end) & (ends >= start) for start, end in spans], axis=0)


def assert_dataset_leaves_out(path, rows, out):
    assert out.any() and not out.all()
    assert f"Left out: {out.sum()} junctions" in run("dataset", path, "--out", path.with_suffix(".npz"))
    arrays = np.load(path.with_suffix(".npz"))
    assert arrays["excluded"].tolist() == [out.sum()]
    assert np.array_equal([arrays["x"], arrays["y"]], rows[~out][["junction_x", "junction_y"]].T)


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    """Play with a span, and a second label on some junctions."""
    messages = []
    for topic, body in play():
        messages.append((topic, body))
        if topic == "frame" and SPAN[0] < body["t"] < SPAN[1] - 1:
            messages.append(event([body["t"], SPAN[1]]))
        if topic == "frame" and body["seq"] % 7 == 0:
            messages.append(("event", {"t": body["t"], "label": "tone"}))
    return record(tmp_path_factory.mktemp("day") / "day.mcap", [event(SPAN), *messages])


def test_eval_scores_what_is_neither_stale_nor_excluded(day, tmp_path):
    path = with_stale(day, tmp_path / "stale.mcap", lambda attention: attention["seq"] % 3 == 0)
    rows = exported(path)
    excluded = touched(rows, SPAN) & (rows.stale == 0)
    kept = rows[~excluded & (rows.stale == 0)]
    scores = evaluate(path, "--html", tmp_path / "report.html")
    assert (scores["stale"], scores["excluded"], scores["junctions"]) == (len(rows) // 3, excluded.sum(), len(kept))
    turns = kept.dropna(subset="direction")
    assert scores["turns"]["accuracy"]["value"] == pytest.approx((turns.direction == turns.predicted).mean())
    t, x, y = np.hstack([[body[key] for key in "txy"] for topic, body in play() if topic == "gaze"])
    on_grid = t[(x >= 610) & (x < 1310) & (y >= 140) & (y < 940)]
    samples = [((on_grid > row.frame_t) & (on_grid <= row.expires_t)).sum() for row in kept.itertuples()]
    bits = np.average(kept.bits.fillna(0), weights=samples)
    assert scores["forecast"]["bits"]["value"] == pytest.approx(bits, abs=1e-3)
    for shown in (run("eval", path), (tmp_path / "report.html").read_text()):
        assert f"{scores['stale']} stale predictions" in shown and f"{excluded.sum()} junctions in excluded" in shown


def test_stale_is_found_by_frame_when_another_config_numbers_predictions_otherwise(day, tmp_path):
    path = with_stale(day, tmp_path / "stale.mcap", lambda attention: attention["frame_seq"] >= 200)
    # Opening a wall makes new junctions, and so new predictions.
    maze = tmp_path / "opened.txt"
    maze.write_text("\n".join(row.replace(".#", "..") if 20 < y < 30 else row for y, row in enumerate(MAZE)))
    replayed = [json.loads(line) for line in run("replay", path, "--maze", maze).splitlines()]
    predicted = {message["frame_seq"] for message in replayed if message["topic"] == "attention"}
    rows = exported(path)
    assert predicted != set(rows.frame_seq)
    assert evaluate(path, "--maze", maze)["stale"] == len(predicted & set(rows.frame_seq[rows.stale == 1])) > 0


def test_eval_says_when_nothing_is_left(day, tmp_path):
    path = with_stale(day, tmp_path / "stale.mcap", lambda attention: True)
    scores = evaluate(path, "--by", "event", "--html", tmp_path / "report.html")
    assert (scores["junctions"], scores["stale"]) == (0, len(exported(path))) and "turns" not in scores
    assert "Nothing is left" in run("eval", path) and "Nothing is left" in (tmp_path / "report.html").read_text()


def test_a_split_by_event_has_the_groups_that_export_gives(day):
    rows, scores = exported(day), evaluate(day, "--by", "event")
    labels = [{found["label"] for found in json.loads(events)} or {None} for events in rows.event_list]
    assert [group["value"] for group in scores["groups"]] == ["stimulate", "tone", None]
    for group in scores["groups"]:
        own = rows[[group["value"] in found for found in labels]]
        assert (group["junctions"], group["excluded"]) == (len(own), touched(own, SPAN).sum())
        turns, accuracy = own.dropna(subset="direction"), group["turns"]["accuracy"]
        assert accuracy["value"] == pytest.approx((turns.direction == turns.predicted).mean())
        assert accuracy["interval"][0] < accuracy["value"] < accuracy["interval"][1]


def test_a_split_by_tag_or_by_span(day, tmp_path):
    def sizes(by):
        return [(group["value"], group["junctions"]) for group in evaluate(day, "--by", by)["groups"]]

    rows = exported(day)
    games, out = rows.game.value_counts(), touched(rows, SPAN)
    assert sizes("tag.uA") == [("20", games[1]), ("100", games[0]), (None, games[2])]
    assert sizes("tag")[0] == ('{"arm":"<b>","uA":100}', games[0])
    assert sizes("excluded") == [("false", (~out).sum()), ("true", out.sum())]
    assert "of that game alone" in run("eval", day, "--by", "tag", "--html", tmp_path / "report.html")
    assert "<b>" not in (tmp_path / "report.html").read_text()
    assert "tag.KEY" in refusal("eval", day, "--by", "colour")


def test_a_fit_is_blind_to_gaze_in_spans_however_many_and_whenever_they_came(tmp_path):
    spans = [[SPAN[0] + index / 20, SPAN[0] + (index + 1) / 20] for index in range(600)]

    def pulled(t, tile):
        return (tile[0] + 3, tile[1] - 2) if SPAN[0] + 0.2 < t < SPAN[1] - 0.2 else tile

    def fit(name, messages):
        path, out = record(tmp_path / f"{name}.mcap", messages), tmp_path / f"{name}.toml"
        said = json.loads(run("fit", path, "--out", out, "--json", "--n", 1))
        assert said["excluded"] == touched(exported(path), SPAN).sum() > 10
        return tomllib.loads(out.read_text())

    plain = fit("plain", [event(SPAN), *play(450)])
    assert fit("early", [*map(event, spans), *play(450, pulled)]) == plain
    assert fit("late", [*play(450, pulled), *map(event, spans)]) == plain


def test_a_span_holds_only_on_its_own_clock(tmp_path):
    second = list(play(trial=2))
    named = event([10.1, 20.1], attention_seq=1)
    stamped_on_the_old_clock = event([200.1, 205.1])
    messages = [*play(500), event(SPAN), *second[:20], named, stamped_on_the_old_clock, *second[20:]]
    path = record(tmp_path / "restart.mcap", [*messages, event([90.1, 100.1])])
    rows = exported(path)
    out = np.where(rows.trial == 1, touched(rows, SPAN, [10.1, 20.1], [200.1, 205.1]), touched(rows, [90.1, 100.1]))
    assert_dataset_leaves_out(path, rows, out)


def test_a_recording_begun_in_a_span_knows_of_it_unless_the_clock_has_restarted(tmp_path):
    messages = list(play())
    before = [*messages[:200], event(SPAN), *messages[200:220]]
    path = record(tmp_path / "begun.mcap", messages[220:], before)
    rows = exported(path)
    assert_dataset_leaves_out(path, rows, touched(rows, SPAN))
    assert evaluate(record(tmp_path / "again.mcap", messages, before, finish_before=True))["excluded"] == 0


def test_play_that_is_all_excluded_is_named_as_the_cause(tmp_path):
    path = record(tmp_path / "all.mcap", [*play(60), event([0, 100])])
    assert "in excluded spans" in refusal("dataset", path, "--out", tmp_path / "set.npz", "--rearranged", 5)
    assert "in excluded spans" in refusal("fit", path, "--out", tmp_path / "fitted.toml")
    assert evaluate(path)["junctions"] == 0


@pytest.mark.parametrize("command", [("eval", "--html"), ("dataset", "--out"), ("fit", "--out")])
def test_no_recording_or_input_is_written_over(day, tmp_path, command):
    other, config = tmp_path / "other", tmp_path / "rig"
    other.write_bytes(day.read_bytes())
    config.write_text("seed = 1\n")
    for victim in (day, other, config):
        content = victim.read_bytes()
        assert str(victim) in refusal(*command, victim, day, "--config", config)
        assert victim.read_bytes() == content
