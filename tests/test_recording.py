"""Recording, `replay` and `send` of recordings, and `export`."""

import collections
import csv
import gzip
import hashlib
import io
import json
import random
import resource
import struct
import subprocess
import zlib

import msgpack
import numpy as np
import onnx
import pytest
import scipy.io
import zstandard
from mcap.reader import NonSeekingReader, make_reader
from mcap.writer import CompressionType, Writer
from pandas.testing import assert_frame_equal

import gazecast
from harness import GAZECAST, ROOT, Daemon, refusal, replay, run, until
from play import MAZE, STEP_S, Rig, approach, frame, frames, lab_log, offline, records, stop, unpacked, watched

AHEAD_S = 5000.0
FORMULA = '=HYPERLINK("x"), été'


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    """A recording with every kind of input, and the rig that heard it live."""
    folder = tmp_path_factory.mktemp("day")
    daemon = Daemon(folder / "daemon.log", "--record", folder / "day.mcap", "--seed", 5)
    try:
        daemon.ask("maze", name="copy", rows=MAZE)
        rig = Rig(daemon).play([("sync", {"game_t": 0.0, "tracker_t": AHEAD_S})])
        rig.play([("event", {"t": -5.0, "label": "start"}), frame(0, [0, 0])])
        states = [state | {"trial": "-trial", "game": 3, "maze": "copy", "tag": [1]} for state in frames(70)]
        rig.play(watched(states, ahead=AHEAD_S))
        first, second = rig.next("attention"), rig.next("attention")
        rig.send("event", {"t": 1.5, "label": FORMULA, "attention_seq": first["seq"], "data": {"µA": 40}})
        rig.send("event", {"t": 1.6, "label": "again", "attention_seq": first["seq"], "exclude": [1.6, 2.0]})
        rig.send("event", {"t": second["frame_t"] + 0.1, "label": "by time"})
        rig.send("trial", {"game": 1, "id": 1, "chosen": [1, 4, 7], "rewarded": True, "looking": [1] + [0] * 8})
        rig.send_raw("game", b"nonsense")
        rig.catch_up()
        rig.finish()
        stop(daemon)
    finally:
        daemon.close()
    return folder / "day.mcap", rig


def published(rig):
    return [offline(body) for topic, body in rig.heard if topic != "status"]


def test_the_mcap_package_reads_all_that_went_in_and_out(day):
    path, rig = day
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        [facts], [model] = [found.metadata for found in reader.iter_metadata()], reader.iter_attachments()
    assert (facts["format"], facts["seed"], facts["engine"], facts["maze"]) == ("1", "5", "native", "2019")
    assert facts["model_sha256"] == hashlib.sha256(model.data).hexdigest()
    assert model.data == (ROOT / "models/vit.onnx").read_bytes() and json.loads(facts["config"])["seed"] == 5
    bodies = lambda topic: [msgpack.unpackb(body) for _, body in records(path, topic)]  # noqa: E731
    assert [len(bodies(topic)) for topic in ("frame", "gaze", "sync", "event", "trial")] == [70, 70, 1, 4, 1]
    assert bodies("attention") == rig.of("attention") and bodies("outcome") == rig.of("outcome")
    wall, nonsense = bodies("rejected")
    assert "inside a wall" in wall["error"] and nonsense["frames"] == [b"nonsense"]
    assert {"maze", "finish", "shutdown"} <= {command["cmd"] for command in bodies("control")}


def chunks(path):
    with path.open("rb") as file:
        return make_reader(file).get_summary().chunk_indexes


def end_of(chunk):
    return chunk.chunk_start_offset + chunk.chunk_length


def in_file_order(path):
    """Each topic and message, read with no help from the indexes, and with every checksum checked."""
    with path.open("rb") as file:
        found = NonSeekingReader(file, validate_crcs=True).iter_messages(log_time_order=False)
        return [(channel.topic, message) for _, channel, message in found]


def test_the_mcap_package_seeks_by_topic_and_time(day):
    path, everything = day[0], in_file_order(day[0])
    outlooks = [message for topic, message in everything if topic == "outlook"]
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        found = reader.iter_messages("outlook", starting_at=outlooks[30].log_time, ending_before=outlooks[40].log_time)
        assert [message for _, _, message in found] == outlooks[30:40]
        assert [(channel.topic, message) for _, channel, message in reader.iter_messages()] == everything
        summary = reader.get_summary()
    stated, times = summary.statistics, [message.log_time for _, message in everything]
    assert stated.channel_message_counts == collections.Counter(message.channel_id for _, message in everything)
    assert (stated.message_start_time, stated.message_end_time) == (times[0], times[-1])
    assert stated.message_count == len(times)
    assert (stated.chunk_count, stated.channel_count) == (len(summary.chunk_indexes), len(summary.channels))


def test_every_index_points_at_its_message_and_the_summary_has_its_checksum(day):
    content, indexed = day[0].read_bytes(), 0
    for chunk in chunks(day[0]):
        assert chunk.compression == "zstd"
        inside = zstandard.decompress(content[end_of(chunk) - chunk.compressed_size : end_of(chunk)])
        for channel, offset in chunk.message_index_offsets.items():
            opcode, _, stated_channel, size = struct.unpack_from("<BQHI", content, offset)
            assert (opcode, stated_channel) == (7, channel)
            for log_time, place in struct.iter_unpack("<QQ", content[offset + 15 : offset + 15 + size]):
                opcode, _, found_channel, _, found_time = struct.unpack_from("<BQHIQ", inside, place)
                assert (opcode, found_channel, found_time) == (5, channel, log_time)
                indexed += 1
    assert indexed == len(in_file_order(day[0]))
    summary_start, _, checksum = struct.unpack("<QQI", content[-28:-8])
    assert zlib.crc32(content[summary_start:-12]) == checksum


def test_replay_gives_the_live_run_bit_for_bit(day):
    path, rig = day
    assert list(map(offline, replay(path))) == published(rig)
    verified = run("replay", "--verify", path)
    assert f"verified: {len(published(rig))} messages" in verified and "so are 70 outlooks" in verified


def test_another_config_changes_only_what_it_gives(day, tmp_path):
    path, rig = day
    config = tmp_path / "moved.toml"
    config.write_text("[screen]\norigin_px = [635, 115]\n")
    moved, live = replay(path, "--config", config, topic="attention"), rig.of("attention")
    assert [attention["choice"] for attention in moved] == [attention["choice"] for attention in live]
    assert np.subtract(live[-1]["drift"], moved[-1]["drift"]) == pytest.approx([1, -1], abs=0.35)
    assert "replay's attention differs in" in refusal("replay", "--verify", path, "--config", config)
    config.write_text("[outlook]\nhorizons = [0.2]\n")
    assert "replay's outlook differs in" in refusal("replay", "--verify", path, "--config", config)


def test_another_model_gives_other_answers_at_the_same_junctions(day, tmp_path):
    (path, rig), model = day, onnx.load(ROOT / "models/vit.onnx")
    for tensor in (tensor for tensor in model.graph.initializer if len(tensor.dims) == 2):
        tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor) // 0.25 * 0.25, tensor.name))
    onnx.save(model, tmp_path / "coarse.onnx")
    others = replay(path, "--model", tmp_path / "coarse.onnx", topic="attention")
    for other, live in zip(others, rig.of("attention"), strict=True):
        assert other["junction"] == live["junction"] and other["choice"] != live["choice"]


def test_a_recording_begun_in_mid_run_replays_exactly(serve, tmp_path):
    config = tmp_path / "rig.toml"
    config.write_text("[recording]\nfolder = '.'\n[task]\nfeatures = 4\nh = 0.25\n")
    daemon, messages = serve("--config", config), list(watched(frames(90), ahead=AHEAD_S))
    rig = Rig(daemon).play([("sync", {"game_t": 0.0, "tracker_t": AHEAD_S}), ("trial", {"game": 1})])
    # It starts just after a prediction, whose outcome is still to come.
    while daemon.ask("status")["predictions"]["published"] < 5:
        rig.play([messages.pop(0)])
    assert "not a plain file name" in daemon.ask("record", action="start", name="../out")["error"]
    path = daemon.ask("record", action="start", name="block")["path"]
    assert "under way" in daemon.ask("record", action="start")["error"]
    rig.play([*messages, ("trial", {"game": 1, "id": 1, "chosen": [4], "rewarded": True})]).finish()
    reply = daemon.ask("record", action="stop")
    until(lambda: reply["closed"] or (tmp_path / "block.mcap").read_bytes().endswith(b"MCAP0\r\n"))
    assert records(tmp_path / "block.mcap", "attention") and daemon.ask("status")["recording"] is None

    again = list(map(offline, replay(path)))
    assert again == published(rig)[-len(again) :] and replay(path, topic="attention")[0]["seq"] == 6
    assert 5 in [outcome["attention_seq"] for outcome in replay(path, topic="outcome")]
    config.write_text("[task]\nh = 0.25\n")
    assert f"verified: {len(again)} messages" in run("replay", "--verify", path, "--config", config)
    assert "File exists" in daemon.ask("record", action="start", name="block")["error"]


def test_it_never_overwrites_a_file(serve, tmp_path):
    (tmp_path / "day.mcap").write_text("precious")
    with pytest.raises(AssertionError, match=r"cannot record to .*day\.mcap: File exists"):
        serve("--record", tmp_path / "day.mcap")
    assert (tmp_path / "day.mcap").read_text() == "precious"


def test_send_plays_a_recording_into_another_daemon(day, serve):
    (path, first), daemon = day, serve("--seed", 5)
    rig = Rig(daemon)
    run("send", "--speed", 50, path, *daemon.flags)
    assert list(map(offline, rig.finish())) == list(map(offline, first.of("attention")))
    assert [found["direction"] for found in rig.of("outcome")] == [found["direction"] for found in first.of("outcome")]


def attempt(*arguments):
    done = subprocess.run([GAZECAST, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [offline(json.loads(line)) for line in done.stdout.splitlines()], done.stderr


def test_after_a_kill_the_recording_lacks_at_most_its_last_half_second(serve, tmp_path):
    daemon = serve("--record", tmp_path / "killed.mcap")
    Rig(daemon).play(frames(30))
    status = daemon.ask("status")
    until(lambda: daemon.ask("status")["inputs"]["game"]["age_s"] >= 0.5)
    daemon.process.kill()
    daemon.process.wait()
    messages, warnings = attempt("replay", tmp_path / "killed.mcap")
    assert sum("junction" in message for message in messages) == status["predictions"]["published"] > 0
    assert "cut short" in warnings
    assert json.loads(run("inspect", tmp_path / "killed.mcap", "--json"))["topics"]["frame"] == 30
    assert len(run("export", tmp_path / "killed.mcap").splitlines()) == 1 + status["predictions"]["published"]


def test_a_cut_file_replays_up_to_the_cut(day, tmp_path):
    (path, rig), cut = day, tmp_path / "cut.mcap"
    whole, counts = path.read_bytes(), []
    ends = [end_of(chunk) for chunk in chunks(path)]
    near_ends = [end + past for end in ends[:: 1 + len(ends) // 6] for past in (-1, 0)]
    for size in [0, 5, 100, 1000, *near_ends, len(whole) - 1]:
        cut.write_bytes(whole[:size])
        messages, warnings = attempt("replay", cut)
        assert messages == published(rig)[: len(messages)] and "cut short" in warnings
        assert ("is empty" if size == 0 else "or is still being written") in warnings
        counts.append(len(messages))
    assert counts == sorted(counts) and len(set(counts)) > 3 and counts[-1] == len(published(rig))


def test_a_file_cut_in_any_chunk_gives_every_chunk_before_it(day, tmp_path):
    whole, cut = day[0].read_bytes(), tmp_path / "cut.mcap"
    times = [message.log_time for topic, message in in_file_order(day[0]) if topic == "frame"]
    for chunk in chunks(day[0])[-8:]:
        for size in (chunk.chunk_start_offset + 20, end_of(chunk) - 1, end_of(chunk) + 12):
            cut.write_bytes(whole[:size])
            with pytest.warns(UserWarning, match="ends early"):
                loaded = gazecast.load_recording(cut)
            assert loaded.is_cut and not loaded.damage
            assert len(loaded.frames) >= sum(time < chunk.message_start_time for time in times)
            report = json.loads(run("inspect", "--json", cut))
            assert (report["damage"], report["topics"].get("frame", 0)) == (None, len(loaded.frames))


def test_a_file_that_is_still_being_written_is_read_so_far(serve, tmp_path):
    daemon, path = serve("--record", tmp_path / "open.mcap"), tmp_path / "open.mcap"
    rig = Rig(daemon)
    for trial in (1, 2):
        rig.play(approach(trial, t=trial))
        until(lambda: json.loads(run("inspect", "--json", path))["topics"].get("frame") == 4 * trial)  # noqa: B023
        with pytest.warns(UserWarning, match="ends early"):
            assert len(gazecast.load_recording(path).attention) == trial


def test_what_a_later_release_recorded_names_the_release_or_the_format(day, tmp_path):
    def later(*changes):
        content = unpacked(day[0])
        for old, new in changes:
            content = content.replace(old, new, 1)
        (tmp_path / "later.mcap").write_bytes(content)
        return refusal("replay", tmp_path / "later.mcap")

    version = run("--version").split()[1]
    newer = "9" + version[1:]
    assert f"needs gazecast {newer}" in later((version.encode(), newer.encode()), (b"\xa7tile_px", b"\xa7tile_mm"))
    assert "has format 9" in later((b"format\1\0\0\x001", b"format\1\0\0\x009"))


def test_a_full_disk_leaves_predictions_flowing(serve, tmp_path):
    # A limit on the size of files fails a write as a full disk does, and needs no privilege.
    daemon = serve("--record", tmp_path / "full.mcap")
    rig = Rig(daemon).play(approach(0, t=0))
    until(lambda: "attention" in json.loads(run("inspect", "--json", tmp_path / "full.mcap"))["topics"])
    room = (tmp_path / "full.mcap").stat().st_size + 20_000
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (room, room))
    rig.play(state for trial in range(1, 20) for state in approach(trial, t=trial))
    until(lambda: daemon.ask("status")["recording"]["state"] == "failed")
    assert "too large" in daemon.ask("status")["recording"]["error"]
    assert len(rig.play(approach(20, t=20)).finish()) == 21
    reply = daemon.ask("shutdown")
    assert not reply["ok"] and "full.mcap is not complete" in reply["error"] and daemon.process.wait(30) == 1
    assert "stopped" not in daemon.log.read_text()
    assert "has failed, and predictions go on" in daemon.log.read_text()
    assert replay(tmp_path / "full.mcap", topic="attention")


@pytest.mark.parametrize("fault", ["while recording", "while closing", "deleted"])
def test_a_recording_that_failed_never_reports_success(serve, tmp_path, fault):
    (tmp_path / "rig.toml").write_text("[recording]\nfolder = '.'\n")
    daemon, path = serve("--config", tmp_path / "rig.toml"), tmp_path / "bad.mcap"
    daemon.ask("record", action="start", name="bad")
    until(lambda: daemon.ask("status")["recording"]["bytes"])
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    if fault == "deleted":
        path.unlink()
    else:
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (path.stat().st_size, limits[1]))
    if fault == "while recording":
        until(lambda: daemon.ask("status")["recording"]["state"] == "failed")
    reply = daemon.ask("record", action="stop")
    assert not reply["closed"] and reply["path"].endswith("bad.mcap")
    assert not reply["ok"] and "bad.mcap is not complete" in reply["error"]
    assert daemon.ask("status")["recording"]["state"] == "failed"

    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
    daemon.ask("record", action="start", name="good")
    assert daemon.ask("record", action="stop")["ok"] and daemon.ask("status")["recording"] is None
    daemon.process.terminate()
    assert daemon.process.wait(30) == 1 and "bad.mcap is not complete" in daemon.log.read_text().splitlines()[-1]


def table(*arguments):
    return list(csv.DictReader(io.StringIO(run("export", *arguments))))


def test_export_joins_predictions_outcomes_and_events_on_both_clocks(day):
    path, rig = day
    rows, outcomes = table(path), {outcome["attention_seq"]: outcome for outcome in rig.of("outcome")}
    for row, attention in zip(rows, rig.of("attention"), strict=True):
        outcome = outcomes[attention["seq"]]
        assert (row["game"], row["trial"], row["maze"], row["tag"]) == ("3", "'-trial", "copy", "[1]")
        assert float(row["frame_t"]) == attention["frame_t"] == int(row["frame_seq"]) * STEP_S
        assert float(row["frame_tracker_t"]) == pytest.approx(attention["frame_t"] + AHEAD_S, abs=1e-6)
        assert [float(row[f"choice_{way}"]) for way in ("up", "down", "left", "right")] == attention["choice"]
        assert {key: float(row[f"targets_{key}"]) for key in attention["targets"]} == attention["targets"]
        assert (row["ending"], row["direction"] or None) == (outcome["end"], outcome["direction"])
        assert float(row["bits"]) == outcome["bits"]
    assert float(rows[0]["left_tracker_t"]) == pytest.approx(outcomes[1]["left_t"] + AHEAD_S, abs=1e-6)
    assert [int(row["event_count"]) for row in rows] == [2, 1] + [0] * (len(rows) - 2)
    assert [row["event_label"] for row in rows[:3]] == [f"'{FORMULA}", "by time", ""]
    assert [event["tracker_t"] for event in json.loads(rows[0]["event_list"])] == pytest.approx([5001.5, 5001.6])

    events = [(row["label"], row["attention_seq"], row["data"]) for row in table(path, "--rows", "events")]
    assert events == [
        ("start", "", ""),
        (f"'{FORMULA}", "1.0", '{"µA":40}'),
        ("again", "1.0", ""),
        ("by time", "2.0", ""),
    ]
    [focus] = table(path, "--rows", "focus")
    assert [float(focus[f"belief_{feature}"]) for feature in range(1, 10)] == rig.of("focus")[0]["belief"]


def test_numpy_and_scipy_load_the_same_columns_and_the_maps(day, tmp_path):
    path, rig = day
    run("export", path, *(f"--output={tmp_path}/day.{extension}" for extension in ("csv", "npz", "mat")))
    assert (tmp_path / "day.csv").read_text() == run("export", path)
    arrays, matlab = np.load(tmp_path / "day.npz"), scipy.io.loadmat(tmp_path / "day.mat", simplify_cells=True)
    assert set(arrays) == set(table(path)[0]) | {"rollout", "condensed", "forecast", "forecast_tracker"}
    for name, shape in [("rollout", (16, 14)), ("forecast", (32, 28)), ("forecast_tracker", (32, 28))]:
        live = [np.frombuffer(attention[name], "<f4").reshape(shape) for attention in rig.of("attention")]
        np.testing.assert_array_equal(arrays[name], live)
    assert (arrays["event_label"][0], arrays["stale"].dtype, arrays["junction_x"].dtype) == (FORMULA, bool, np.int64)
    for name, values in arrays.items():
        found = ["".join(text) for text in matlab[name]] if values.dtype.kind == "U" else matlab[name]
        np.testing.assert_array_equal(found, values, name)


def test_no_output_replaces_data(day, tmp_path):
    recording = day[0].read_bytes()
    kept = {
        "renamed.csv": recording,
        "zipped.npz": gzip.compress(recording),
        "log.csv": lab_log(frames(3)).encode(),
        "eye.csv": b"** CONVERTED FROM day.edf\n",
        "maze.svg": "\n".join(MAZE).encode(),
    }
    for name, content in kept.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "soft.mat").symlink_to(day[0])
    (tmp_path / "hard.mat").hardlink_to(day[0])
    for name in ["renamed.csv", "zipped.npz", "log.csv", "eye.csv", "soft.mat", "hard.mat"]:
        assert "is left as it is" in refusal("export", day[0], "-o", tmp_path / "first.csv", "-o", tmp_path / name)
        assert "is left as it is" in refusal("bench", "--plot", tmp_path / name)
        assert "exists already" in refusal("model", "--out", tmp_path / name)
        assert "exists already" in refusal("serve", "--check", "--record", tmp_path / name)
    assert "is an input" in refusal("bench", "--maze", tmp_path / "maze.svg", "--plot", tmp_path / "maze.svg")
    (tmp_path / "second.npz").symlink_to("first.csv")
    assert "same file" in refusal("export", day[0], "-o", tmp_path / "first.csv", "-o", tmp_path / "second.npz")
    assert "cannot write" in refusal("export", day[0], "-o", tmp_path / "first.csv", "-o", tmp_path / "no/day.csv")
    assert {name: (tmp_path / name).read_bytes() for name in kept} == kept and day[0].read_bytes() == recording
    assert not (tmp_path / "first.csv").exists()


def test_an_earlier_output_is_replaced_whole_or_not_at_all(day, tmp_path):
    earlier, link = tmp_path / "day.csv", tmp_path / "latest.csv"
    earlier.write_text("earlier")
    earlier.chmod(0o640)
    link.symlink_to(earlier)
    little_room = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))  # noqa: E731
    assert "too large" in refusal("export", day[0], "-o", link, preexec_fn=little_room)
    assert earlier.read_text() == "earlier" and set(tmp_path.iterdir()) == {earlier, link}
    run("export", day[0], "-o", link)
    assert earlier.read_text() == run("export", day[0]) and earlier.stat().st_mode & 0o777 == 0o640
    (tmp_path / "pipe.csv").symlink_to("/dev/stdout")
    assert run("export", day[0], "-o", tmp_path / "pipe.csv") == earlier.read_text()


def rewrite(source, target, compression="ZSTD", order=list, extras_last=False, **options):
    """Copies a recording as MCAP's own tools do, with a photograph and another model attached."""
    with source.open("rb") as file, target.open("wb") as out:
        reader, channels = make_reader(file), {}
        writer = Writer(out, compression=CompressionType[compression], **{"chunk_size": 4096} | options)

        def add_extras():
            for found in reader.iter_metadata():
                writer.add_metadata(found.name, found.metadata)
            writer.add_attachment(0, 0, "vit.onnx", "application/onnx", b"another model")
            for found in reader.iter_attachments():
                writer.add_attachment(0, 0, found.name, found.media_type, found.data)
            writer.add_attachment(0, 0, "rig.jpg", "image/jpeg", b"a photograph")

        writer.start()
        if not extras_last:
            add_extras()
        for topic, message in order([(c.topic, m) for _, c, m in reader.iter_messages(log_time_order=False)]):
            if topic not in channels:
                channels[topic] = writer.register_channel(topic, "msgpack", 0)
            writer.add_message(channels[topic], message.log_time, message.data, message.publish_time, message.sequence)
        if extras_last:
            add_extras()
        writer.finish()
    return target


REWRITES = {
    "zstd": {},
    "lz4, attachments last": {"compression": "LZ4", "extras_last": True, "enable_data_crcs": True},
    "plain chunks": {"compression": "NONE"},
    "one chunk": {"chunk_size": 1 << 30},
    "by topic": {"order": lambda found: sorted(found, key=lambda one: one[0]), "use_chunking": False},
    "by time, ties reversed": {"order": lambda found: sorted(found, key=lambda one: -one[1].log_time)[::-1]},
    "backwards": {"order": reversed},
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("how", REWRITES)
def test_a_recording_that_other_tools_rewrote_gives_the_same_results(day, tmp_path, how):
    path, rig = day
    copy = rewrite(path, tmp_path / "copy.mcap", **REWRITES[how])
    messages, warnings = attempt("replay", copy)
    assert messages == published(rig) and "WARN" not in warnings
    for command in (["export"], ["export", "--rows=events"], ["replay", "--verify"], ["inspect"]):
        assert run(*command, copy) == run(*command, path)
    ours, theirs = gazecast.load_recording(path), gazecast.load_recording(copy)
    assert ours.facts == theirs.facts
    for name in ("frames", "gaze", "attention", "outcomes", "events", "focus", "rejected"):
        assert_frame_equal(getattr(ours, name), getattr(theirs, name))


def exported(path):
    done = subprocess.run([GAZECAST, "export", path], capture_output=True, text=True, check=True)
    return {row["attention_seq"]: row for row in csv.DictReader(io.StringIO(done.stdout))}, done.stderr


@pytest.mark.parametrize("compression", [None, "NONE", "ZSTD", "LZ4"])
@pytest.mark.parametrize("filler", [bytes(4096), random.Random(0).randbytes(4096), b""], ids=["zeros", "noise", "gone"])
def test_damage_in_mid_file_leaves_the_rest_readable(day, tmp_path, compression, filler):
    path = tmp_path / "copy.mcap"
    if compression:
        rewrite(day[0], path, compression, extras_last=True)
    else:
        path.write_bytes(unpacked(day[0]))
    whole, (rows, _), broken = path.read_bytes(), exported(path), tmp_path / "broken.mcap"
    model_bytes = (ROOT / "models/vit.onnx").stat().st_size
    middle = (len(whole) - model_bytes) // 2 + (0 if compression else model_bytes)
    broken.write_bytes(whole[:middle] + filler + whole[middle + 4096 :])

    found, warnings = exported(broken)
    assert "is damaged" in warnings and "cut short" not in warnings
    assert len(found) >= len(rows) - 2 and {"1", str(len(rows))} <= found.keys()
    for key in ("unix_t", "frame_t", "game", "choice_up", "latency_us"):
        assert all(row[key] == rows[seq][key] for seq, row in found.items())
    messages, warnings = attempt("replay", broken)
    assert "is damaged" in warnings and messages[0] == published(day[1])[0]
    assert json.loads(run("inspect", "--json", broken))["damage"]
    with pytest.warns(UserWarning, match="is damaged"):
        loaded = gazecast.load_recording(broken)
    assert loaded.damage and not loaded.is_cut and list(map(str, loaded.attention.seq)) == list(found)


@pytest.mark.parametrize("part", ["length", "contents"])
def test_a_damaged_chunk_of_the_daemon_costs_only_its_own_records(day, tmp_path, part):
    content, broken = bytearray(day[0].read_bytes()), tmp_path / "broken.mcap"
    everything = in_file_order(day[0])
    # The first frame's chunk is also the first of several topics, which must keep their names.
    first_frame = next(message for topic, message in everything if topic == "frame")
    chunk = next(chunk for chunk in chunks(day[0]) if first_frame.channel_id in chunk.message_index_offsets)
    counts = collections.Counter(topic for topic, _ in everything)
    topics = {message.channel_id: topic for topic, message in everything}
    for channel, offset in chunk.message_index_offsets.items():
        counts[topics[channel]] -= int.from_bytes(content[offset + 11 : offset + 15], "little") // 16
    content[chunk.chunk_start_offset + 2 if part == "length" else end_of(chunk) - 20] ^= 0x55
    broken.write_bytes(content)

    report = json.loads(run("inspect", "--json", broken))
    assert report["topics"] == +counts and "1 unreadable part" in report["damage"]
    with pytest.warns(UserWarning, match="is damaged"):
        loaded = gazecast.load_recording(broken)
    assert (len(loaded.frames), loaded.is_cut) == (counts["frame"], False)


def test_a_changed_index_is_noticed_by_the_checksum_and_costs_no_row(day, tmp_path):
    content = bytearray(day[0].read_bytes())
    content[end_of(chunks(day[0])[1]) + 16] ^= 1
    (tmp_path / "flipped.mcap").write_bytes(content)
    rows, warnings = exported(tmp_path / "flipped.mcap")
    assert rows == exported(day[0])[0] and "a checksum fails" in warnings


def test_a_changed_number_is_noticed_by_the_checksum(day, tmp_path):
    content = bytearray(unpacked(day[0]))
    content[content.index(b"\xa4bits\xcb") + 9] ^= 1
    (tmp_path / "flipped.mcap").write_bytes(content)
    assert "may be wrong" in exported(tmp_path / "flipped.mcap")[1]
    with pytest.warns(UserWarning, match="may be wrong"):
        gazecast.load_recording(tmp_path / "flipped.mcap")


@pytest.mark.parametrize("part", ["metadata", "model", "state"])
def test_damage_near_the_start_costs_no_row(day, tmp_path, part):
    content, broken = bytearray(day[0].read_bytes()), tmp_path / "broken.mcap"
    start = {"metadata": 0, "model": 20_000, "state": chunks(day[0])[0].chunk_start_offset + 1000}[part]
    content[start : start + 100] = bytes(100)
    broken.write_bytes(content)
    rows, warnings = exported(broken)
    assert rows == exported(day[0])[0] and "is damaged" in warnings
    assert attempt("replay", broken)[0] == published(day[1])
    with pytest.warns(UserWarning, match="is damaged"):
        assert len(gazecast.load_recording(broken).attention) == len(rows)


def test_export_of_nothing_and_of_the_wrong_things(serve, day, tmp_path):
    stop(serve("--record", tmp_path / "empty.mcap"))
    run("export", tmp_path / "empty.mcap", "-o", tmp_path / "empty.npz", "-o", tmp_path / "empty.mat")
    assert np.load(tmp_path / "empty.npz")["forecast"].shape == (0, 32, 28)
    assert scipy.io.loadmat(tmp_path / "empty.mat")["forecast"].shape == (0, 32, 28)
    assert ".csv, .npz or .mat" in refusal("export", day[0], "-o", tmp_path / "day.xlsx")
    assert "is a recording" in refusal("export", day[0], "-o", day[0])
    assert "is not a recording" in refusal("export", ROOT / "mazes/2019.txt")
