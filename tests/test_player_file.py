"""The player's file and command, and the joystick, against the real daemon. All play here is made up."""

import resource
import signal

import msgpack
import pytest

from harness import ROOT, SOCKETS, refusal, replay, run, until
from play import STEP_S, Rig, approach, frames, lab_log, offline, records, stop

FREE_PORTS = [f"--{name}=tcp://127.0.0.1:*" for name in SOCKETS]
BUILT_IN = ROOT / "models/anyone.player"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "omega.player"


def turns_in(file):
    return msgpack.unpackb(file.read_bytes())["turns"]


def player_of(daemon):
    return daemon.ask("status")["player"]


def stamp(file):
    """What any save changes."""
    return file.stat().st_ino, file.stat().st_mtime_ns, file.read_bytes()


def cross(rig, *trials, **keys):
    """One turn upwards in each trial, which starts at the second of its number."""
    for trial in trials:
        rig.play(approach(trial, t=float(trial), **keys))
    return rig


def test_the_next_day_starts_where_the_last_ended(serve, file):
    first = serve("--player", file)
    new = {"name": "omega", "turns": 0, "learning": True, "file": str(file), "unsaved_turns": 0, "error": None}
    assert (player_of(first), turns_in(file)) == (new, 0)
    intents = [found["intent"] for found in cross(Rig(first), *range(1, 7)).finish()]
    first.ask("player", action="freeze")
    last_intent = cross(Rig(first), 7).next("attention")["intent"]
    first.process.send_signal(signal.SIGTERM)
    assert first.process.wait(30) == 0

    (file.parent / "rig.toml").write_text("player = 'omega.player'\n")
    second = serve("--config", file.parent / "rig.toml")
    assert player_of(second) == new | {"turns": 6}
    assert cross(Rig(second), 1).finish()[0]["intent"] == last_intent
    assert last_intent[0] > intents[0][0]
    described = second.ask("describe")
    assert described["intent"] == described["config"]["intent"] == {"learn": True, "joystick": True, "gaze": True}
    assert described["config"]["player"] == "omega"
    stop(second)
    assert turns_in(file) == 7


def test_it_is_saved_unasked_and_outlasts_a_kill(serve, file):
    daemon = serve("--player", file)
    cross(Rig(daemon), 1)
    until(lambda: player_of(daemon)["unsaved_turns"] == 0)
    daemon.process.kill()
    daemon.process.wait()
    assert player_of(serve("--player", file))["turns"] == 1


def test_freeze_learn_and_both_resets(serve, file):
    first = serve("--player", file)
    cross(Rig(first), 1, 2)
    stop(first)
    yesterday = stamp(file)

    daemon = serve("--player", file)
    rig = Rig(daemon)
    assert daemon.ask("player", action="freeze")["player"]["learning"] is False
    cross(rig, 1)
    assert daemon.ask("player", action="save")["player"]["turns"] == 2
    assert stamp(file) == yesterday

    assert daemon.ask("player", action="learn")["player"]["learning"] is True
    for trial, reset in [(2, {"cmd": "player", "action": "reset"}), (3, {"cmd": "reset"})]:
        cross(rig, trial)
        saved = daemon.ask("player", action="save")
        assert (saved["ok"], saved["player"]["unsaved_turns"], turns_in(file)) == (True, 0, 3)
        assert daemon.ask(**reset)["ok"]
        assert player_of(daemon)["turns"] == 2
    stop(daemon)
    assert file.read_bytes() == yesterday[2]


def test_without_a_file_it_learns_and_cannot_save(serve):
    daemon = serve()
    cross(Rig(daemon), 1)
    reply = daemon.ask("player", action="save")
    assert not reply["ok"] and "--player" in reply["error"]
    assert (reply["player"]["file"], reply["player"]["unsaved_turns"]) == (None, 1)
    assert "freeze" in daemon.ask("player", action="stop")["error"]
    stop(daemon)


@pytest.mark.parametrize("begins_mid_run", [False, True])
def test_a_recording_replays_exactly_without_the_file(serve, file, tmp_path, begins_mid_run):
    (tmp_path / "rig.toml").write_text("[recording]\nfolder = '.'\n")
    first = serve("--player", file)
    cross(Rig(first), 1, 2)
    stop(first)
    daemon = serve("--player", file, "--config", tmp_path / "rig.toml")
    rig = Rig(daemon)
    states = [state | {"joystick": [None, "up", "left"][state["seq"] % 3]} for state in frames(180)]

    if not begins_mid_run:
        daemon.ask("record", action="start", name="day")
    rig.play(states[:60])
    daemon.ask("player", action="freeze")
    if begins_mid_run:
        daemon.ask("record", action="start", name="day")
    rig.play(states[60:80])
    daemon.ask("player", action="learn")
    before = player_of(daemon)["turns"]
    rig.send("event", {"t": 80 * STEP_S, "label": "stimulated", "exclude": [30 * STEP_S, 60 * STEP_S]})
    assert 2 < player_of(daemon)["turns"] < before
    rig.play(states[80:120])
    assert daemon.ask("player", action="save")["ok"]
    daemon.ask("player", action="reset")
    rig.play(states[120:150])
    daemon.ask("reset")
    live = rig.play(states[150:]).finish()
    stop(daemon)

    file.unlink()
    run("replay", "--verify", tmp_path / "day.mcap")
    replayed = replay(tmp_path / "day.mcap", topic="attention")
    assert len(replayed) > 10
    assert list(map(offline, replayed)) == list(map(offline, live[-len(replayed) :]))


def test_a_failed_save_is_told_and_tried_again(serve, tmp_path):
    folder = tmp_path / "players"
    folder.mkdir()
    daemon = serve("--player", folder / "omega.player")
    folder.rename(tmp_path / "away")
    cross(Rig(daemon), 1)
    until(lambda: player_of(daemon)["error"])
    status = daemon.ask("status")
    assert status["player"]["unsaved_turns"] == 1
    assert any("the player is not saved" in text and "omega.player" in text for text in status["warnings"])
    assert "cannot write" in daemon.ask("player", action="save")["error"]

    (tmp_path / "away").rename(folder)
    stop(daemon)
    assert turns_in(folder / "omega.player") == 1


def test_a_write_that_fails_halfway_leaves_the_file_and_fails_the_shutdown(serve, file):
    stop(serve("--player", file))
    before = stamp(file)
    daemon = serve("--player", file, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)))
    cross(Rig(daemon), 1)
    assert "the player is not saved" in daemon.ask("shutdown")["error"]
    assert daemon.process.wait(30) == 1
    assert stamp(file) == before
    assert not list(file.parent.glob(".gazecast-*"))


def test_a_file_that_something_else_has_changed_is_left_alone(serve, file):
    daemon = serve("--player", file)
    file.write_text("notes")
    cross(Rig(daemon), 1)
    assert "something else has changed" in daemon.ask("player", action="save")["error"]
    assert file.read_text() == "notes"
    file.unlink()
    assert daemon.ask("player", action="save")["player"]["error"] is None
    assert not any("saved" in text for text in daemon.ask("status")["warnings"])
    assert turns_in(file) == 1


def test_a_link_is_followed_permissions_stay_and_a_second_daemon_is_refused(serve, file, tmp_path):
    link = tmp_path / "today.player"
    link.symlink_to(file.name)
    daemon = serve("--player", link)
    file.chmod(0o640)
    cross(Rig(daemon), 1)
    assert daemon.ask("player", action="save")["ok"]
    assert (link.is_symlink(), file.stat().st_mode & 0o777, turns_in(file)) == (True, 0o640, 1)
    assert "another daemon keeps" in refusal("serve", *FREE_PORTS, "--player", file)
    assert "valid" in run("serve", "--check", "--player", file)


def changed(**keys):
    return msgpack.packb(msgpack.unpackb(BUILT_IN.read_bytes()) | keys)


WRONG_FILES = {
    "it is empty": lambda: b"",
    "it is cut short": lambda: BUILT_IN.read_bytes()[:9000],
    "it has format 2": lambda: changed(format=2),
    "wrong number of weights": lambda: changed(stages=[]),
    "missing field": lambda: (ROOT / "crates/files/landing.model").read_bytes(),
    "invalid type": lambda: b"trial,juice\n1,4\n",
}


@pytest.mark.parametrize("cause", WRONG_FILES)
def test_a_damaged_or_foreign_file_is_refused_and_left_as_it_is(file, cause):
    file.write_bytes(WRONG_FILES[cause]())
    before = stamp(file)
    message = refusal("serve", *FREE_PORTS, "--player", file)
    assert "omega.player is not a player's file" in message and cause in message
    assert (stamp(file), list(file.parent.iterdir())) == (before, [file])


def test_a_file_that_cannot_be_made_is_refused_at_the_start(tmp_path):
    assert "cannot keep the player in" in refusal("serve", *FREE_PORTS, "--player", tmp_path / "none/omega.player")
    assert "it is a folder" in refusal("serve", *FREE_PORTS, "--player", tmp_path)


def test_only_serve_writes_the_file(serve, file, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text(lab_log(frames(40)))
    assert "cannot read" in refusal("replay", log, "--player", file)
    assert "cannot read" in refusal("demo", "--seconds", 0.1, "--player", file)
    run("serve", "--check", "--player", file)
    assert list(tmp_path.iterdir()) == [log]

    file.write_bytes(BUILT_IN.read_bytes())
    before = stamp(file)
    assert replay(log, "--player", file, topic="attention")
    # As `bench` starts its daemons.
    daemon = serve("--player", file, "--read-only-player")
    cross(Rig(daemon), 1)
    assert (player_of(daemon)["turns"], player_of(daemon)["file"]) == (1, None)
    stop(daemon)
    assert stamp(file) == before


def test_a_wrong_joystick_is_refused_and_a_right_one_reaches_the_scene(serve):
    daemon = serve()
    rig = Rig(daemon, ["scene"])
    for count, wrong in enumerate(["north", 1, ["up", "left"], True], 1):
        rig.play([approach(joystick=wrong)[0]])
        game = daemon.ask("status")["inputs"]["game"]
        assert game["rejected"] == count and "joystick" in game["last_error"]
    for trial, at_rest in enumerate([None, []], 1):
        cross(rig, trial, joystick=at_rest)
    cross(rig, 3, joystick="up")
    assert daemon.ask("status")["inputs"]["game"]["rejected"] == 4
    until(lambda: rig.next("scene")["frame"].get("joystick") == "up")


def log_with(path, name, cells):
    header, *rows = lab_log(frames(len(cells))).splitlines()
    path.write_text("\n".join(f"{row},{cell}" for row, cell in zip([header, *rows], [name, *cells], strict=True)))
    return path


@pytest.mark.parametrize("name", ["handler", "JoyStick", "joystick"])
def test_a_logs_joystick_is_read_as_it_is_saved_and_sent(serve, tmp_path, name):
    meanings = {"1": "up", "2": "down", "3.0": "left", " 4 ": "right", "Up": "up", "LEFT": "left"}
    meanings |= dict.fromkeys(["0", "0.0", "", "NaN", "NA"])
    daemon = serve("--record", tmp_path / "sent.mcap")
    run("send", log_with(tmp_path / "log.csv", name, list(meanings)), "--speed", 100, *daemon.flags)
    stop(daemon)
    sent = [msgpack.unpackb(body) for _, body in records(tmp_path / "sent.mcap", "frame")]
    assert [frame.get("joystick") for frame in sent] == list(meanings.values())


@pytest.mark.parametrize("cell", ["5", "-1", "1.5", "north"])
def test_a_log_with_a_wrong_joystick_is_refused_with_its_line(tmp_path, cell):
    message = refusal("replay", log_with(tmp_path / "log.csv", "handler", ["1", cell, "0"]))
    assert "line 3" in message and cell in message and "joystick" in message
