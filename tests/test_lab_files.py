"""The lab's `.mat` files and its per-frame table, through the real program."""

import json
import subprocess

import numpy as np
import pytest

from harness import GAZECAST, refusal, replay, run
from simulated_task import T_ROUTE, day, life, load_v7, save_table, save_v7, save_v73, t_board
from test_asc import HEADER, recorded, send_and_record

either_version = pytest.mark.parametrize("save", [save_v7, save_v73])


def inspect(*files):
    return json.loads(run("inspect", *files, "--json"))


def warnings_of(*arguments):
    done = subprocess.run([GAZECAST, *map(str, arguments)], capture_output=True, text=True, check=True)
    return done.stderr


def samples_in(recording):
    batches = recorded(recording, "gaze")
    return [sample for gaze in batches for sample in zip(gaze["t"], gaze["x"], gaze["y"], strict=True)]


def test_the_games_own_file_in_both_versions_predicts_as_its_table_does(data, tmp_path):
    original = data / "lab-task/two-ghosts.mat"
    copy = save_v73(tmp_path / "two-ghosts.mat", load_v7(original))
    v7, v73, table = (replay(path, topic="attention") for path in (original, copy, original.with_suffix(".csv.gz")))
    assert len(table) == 21
    assert [each["choice"] for each in v7] == [each["choice"] for each in table]
    assert v73 == v7


def test_the_games_t_maze_replays_with_an_intent(data):
    outlooks = replay(data / "lab-task/t-maze.mat", "--topics=outlook")
    assert len({each["trial"] for each in outlooks}) == 2
    assert any(each.get("intent") for each in outlooks)


@either_version
def test_every_field_reaches_its_frame(save, serve, tmp_path):
    data = life()
    ghosts, energizer = data["ghosts"], data["energizer"]
    ghosts["mode"][0, :6] = range(6)
    ghosts["scared"][0, [1, 6, 7]] = 1
    energizer["count"][0, 6:8] = 700, 701
    energizer["pointsFramesLeft"][0, 8] = 1
    ghosts["tile_y"][0, 9], ghosts["pixel_y"][0, 9] = 20, 476
    ghosts["tile_x"][:, 10], ghosts["tile_y"][:, 10] = (-1, 30), 18
    ghosts["pixel_x"][:, 10], ghosts["pixel_y"][:, 10] = (-30, 730), 437
    data["direction"]["up"] = np.arange(155)[None] == 11
    data["gameMap"]["currentTiles"][28 * 4 + 1, :6] = list("CSOAMo")
    path = save(tmp_path / "day.mat", day({(1, 1): data}))

    frames = recorded(send_and_record(serve, tmp_path / "run.mcap", path), "frame")
    assert [frame["t"] for frame in frames] == list(data["time"]["vbl"][0])
    modes = ["normal", "beaten", "beaten", "beaten", "normal", "normal", "scared", "flashing"]
    assert [frame["ghosts"][0]["mode"] for frame in frames[:8]] == modes
    phases = {index: frame["phase"] for index, frame in enumerate(frames) if frame.get("phase", "playing") != "playing"}
    assert phases == {8: "frozen", 154: "won"}
    assert frames[9]["ghosts"][0]["tile"] == [13, 16]
    assert [ghost["tile"] for ghost in frames[10]["ghosts"]] == [[-2, 15], [29, 15]]
    assert [frame["fruit"]["kind"] for frame in frames[:5]] == ["cherry", "strawberry", "orange", "apple", "melon"]
    assert frames[0]["fruit"]["tile"] == frames[5]["energizers"][0] == [1, 2]
    assert (frames[0]["pacman"], frames[0]["pacman_px"]) == ([1, 6], [647, 302])
    assert [frame.get("joystick") for frame in frames[10:12]] == ["right", None]
    assert frames[-1]["juice"] == 2 * 30
    assert inspect(path)["own_mazes"] == ["2019"]


@either_version
def test_a_day_changes_its_maze_and_its_ghosts_and_is_played_in_order(save, serve, tmp_path):
    caught = life(start_s=510, ghosts=1)
    for axis in ("tile_x", "tile_y", "pixel_x", "pixel_y"):
        caught["ghosts"][axis][0, -1] = caught["pacMan"][axis][0, -1]
    lives = {(10, 1): life(t_board(), T_ROUTE, ghosts=0, start_s=520), (2, 1): caught, (1, 1): life()}
    path = save(tmp_path / "day.mat", day(lives, result=1))

    recording = send_and_record(serve, tmp_path / "run.mcap", path)
    last = {frame["trial"]: frame for frame in recorded(recording, "frame")}
    assert list(last) == ["1-1-day", "2-1-day", "10-1-day"]
    assert [frame["phase"] for frame in last.values()] == ["aborted", "died", "aborted"]
    assert [sum(ghost is not None for ghost in frame.get("ghosts", [])) for frame in last.values()] == [2, 1, 0]
    predictions = replay(path, topic="attention")
    assert [each["junction"] for each in predictions if each["trial"] == "10-1-day"] == [[13, 15]]
    assert [each["choice"] for each in recorded(recording, "attention")] == [each["choice"] for each in predictions]


def test_a_day_with_more_mazes_than_a_daemon_holds_is_sent(serve, tmp_path):
    lives = {}
    for game in range(66):
        board = t_board(arm_tiles=6 + game % 6)
        board[17 - game // 6 : 17, 13] = " "
        lives[game + 1, 1] = life(board, T_ROUTE, ghosts=0, start_s=500 + game, frames_a_tile=1)
    path = save_v7(tmp_path / "day.mat", day(lives))
    live = recorded(send_and_record(serve, tmp_path / "run.mcap", path), "attention")
    assert len(live) == 66
    assert [each["choice"] for each in live] == [each["choice"] for each in replay(path, topic="attention")]


def test_files_of_one_life_are_joined_in_the_order_of_play(tmp_path):
    folder = tmp_path / "lives"
    folder.mkdir()
    names = ["2-1-Sim-28-Feb-2025", "2-2-Sim-28-Feb-2025", "10-1-Sim-28-Feb-2025", "1-1-Sim-01-Mar-2025"]
    # The rig's clock starts again on the second day.
    for name, start_s, save in zip(names, (500, 510, 520, 100), (save_v7, save_v73) * 2, strict=True):
        save(folder / f"{name}.mat", {"data": life(start_s=start_s)})
    files = sorted(folder.iterdir())
    save_v7(folder / "calibration.mat", {"gain": np.ones((1, 2))})

    predictions = replay(folder, topic="attention")
    assert list(dict.fromkeys(each["trial"] for each in predictions)) == names
    assert np.all(np.diff([each["frame_t"] for each in predictions]) > 0)
    assert replay(*files, topic="attention") == predictions
    assert 4 * len(replay(files[0], topic="attention")) == len(predictions)
    report = inspect(*files)
    assert (report["trials"], report["games"], report["phases"]["won"]) == (4, 3, 4)
    assert "calibration.mat is not a file of the lab's task" in warnings_of("inspect", folder)

    made = run("dataset", *files, "--out", tmp_path / "states.npz", "--rearranged=5", "--simulated=0")
    assert f"{len(predictions)} approaches were played in 3 games" in made
    # Training tells the player's own files from others' by their places on the command line.
    run("dataset", *files[1:], files[0], "--out", tmp_path / "states.npz", "--rearranged=0", "--simulated=0")
    assert set(np.load(tmp_path / "states.npz")["file"]) == {0, 3}
    scores = [json.loads(run("eval", *given, "--json")) for given in ([folder], files)]
    assert scores[0]["junctions"] == scores[1]["junctions"] == len(predictions)
    assert "is a lab log" in refusal("eval", files[0], "--html", files[1])


@either_version
def test_an_asc_files_gaze_goes_to_the_flips_clock_through_a_pause(save, serve, tmp_path):
    data = life()
    flips_s = data["time"]["vbl"][0]
    flips_s[80:] += 0.5
    path = save(tmp_path / "day.mat", day({(1, 1): data}))
    # Each sample's x is its true time since the first flip, in hundredths of a second.
    lines = [(ms, f"{ms}\t{(ms - 9000) / 10}\t400.0\t900.0\t...") for ms in range(9002, 12100, 2)]
    for number, flip_s in enumerate(flips_s[1:-1], start=2):
        ms = round(9000 + 1000 * (flip_s - 500))
        lines.append((ms, f"MSG\t{ms} Frame: {number}"))
    asc = tmp_path / "eyes.asc"
    asc.write_text(HEADER + "MSG\t8990 Trial Start\n" + "".join(f"{line}\n" for _, line in sorted(lines)))

    samples = samples_in(send_and_record(serve, tmp_path / "run.mcap", path, "--asc", asc))
    assert len(samples) == len(range(9002, 12100, 2))
    assert [t for t, _, _ in samples] == pytest.approx([500 + x / 100 for _, x, _ in samples], abs=0.001, rel=0)

    data["time"]["vbl"][0, 40:] += 0.3
    assert "do not keep time" in warnings_of("replay", save(path, day({(1, 1): data})), "--asc", asc)


@either_version
def test_a_cut_or_foreign_file_is_refused_with_the_cause(save, tmp_path):
    path = tmp_path / "1-1-Sim.mat"
    whole = save(path, {"data": life()}).read_bytes()
    for length, cause in ((0, "is empty"), (60, "cut short"), (600, "cut short"), (len(whole) - 9, "cut short")):
        path.write_bytes(whole[:length])
        assert cause in refusal("replay", path)
    path.write_text("# Created by Octave 9.2.0\n" * 9)
    assert "save it with -v7 or -v7.3" in refusal("replay", path)
    assert '["spikes"]' in refusal("replay", save(path, {"spikes": np.ones((3, 3))}))

    def spoiled(struct, field, change):
        data = life()
        data[struct][field] = change(data[struct][field])
        return refusal("replay", save(path, {"data": data}))

    assert "data.ghosts.mode has 50 columns" in spoiled("ghosts", "mode", lambda modes: modes[:, :50])
    assert "frame 1: 7 is not one of the task's ghost modes" in spoiled("ghosts", "mode", lambda modes: modes + 3)
    assert "vbl does not rise" in spoiled("time", "vbl", lambda flips: flips[:, ::-1])
    assert "has 980 tiles" in spoiled("gameMap", "currentTiles", lambda boards: boards[28:])
    assert "inside a wall" in spoiled("pacMan", "tile_y", lambda rows: rows - 1)
    data = life()
    del data["ghosts"]["scared"]
    assert "it has no data.ghosts.scared" in refusal("replay", save(path, {"data": data}))


def test_a_damaged_file_is_refused(tmp_path):
    path = save_v7(tmp_path / "life.mat", {"data": life()})
    damaged = bytearray(path.read_bytes())
    damaged[900] ^= 0xFF
    path.write_bytes(damaged)
    assert "it is damaged" in refusal("replay", path)


def looking_at_pacman(origin):
    return lambda number, x, y: (-1, -1) if number == 3 else (x + origin[0], y + origin[1])


@pytest.mark.parametrize("origin", [(610, 90), (0, 0)])
def test_a_tables_gaze_is_on_the_screen_and_stamped_at_its_frames_end(origin, serve, tmp_path):
    path = save_table(tmp_path / "frames.csv", life(t_board(), T_ROUTE), looking_at_pacman(origin))
    recording = send_and_record(serve, tmp_path / "run.mcap", path)
    frames, samples = recorded(recording, "frame"), samples_in(recording)
    assert [t for t, _, _ in samples[:-1]] == [frame["t"] for frame in frames[1:]]
    assert [list(sample[1:]) for sample in samples[3:]] == [frame["pacman_px"] for frame in frames[3:]]
    assert frames[0]["pacman_px"] == [947, 677] and frames[0]["maze"].startswith("lab-")
    assert inspect(path)["gaze"] == {"samples": 60, "missing": 1}
    assert ("read as the panel's pixels" in warnings_of("replay", path)) == (origin == (0, 0))


def test_the_config_can_state_a_tables_pixels_and_is_told_if_they_seem_wrong(tmp_path):
    path = save_table(tmp_path / "frames.csv", life(), looking_at_pacman((0, 0)))
    config = tmp_path / "rig.toml"
    for pixels, is_warned in (("panel", False), ("screen", True)):
        config.write_text(f"[lab]\ngaze_pixels = '{pixels}'")
        assert ("elX and elY" in warnings_of("replay", path, "--config", config)) == is_warned


def test_no_prediction_sees_the_gaze_of_its_own_frame(tmp_path):
    def first_prediction(moved_from):
        def gaze(number, x, y):
            return x + 610 + (150 if number >= moved_from else 0), y + 90

        return replay(save_table(tmp_path / "frames.csv", life(), gaze), topic="attention")[0]

    unmoved = first_prediction(1000)
    number = round(60 * unmoved["frame_t"])
    assert first_prediction(number) == unmoved
    assert first_prediction(number - 10) != unmoved
