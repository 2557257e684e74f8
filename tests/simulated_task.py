"""Simulated lives of the lab's task, in its own structs, and the files that it would save them in."""

import csv

import h5py
import numpy as np
import scipy.io

from harness import ROOT

MAZE_2019 = (ROOT / "crates/pacman/mazes/2019.txt").read_text().split()
DOOR_ROW = 13
# Along the top corridors of the 2019 maze, on the lab's grid, through several junctions.
ROUTE = [(x, 9) for x in range(2, 22)] + [(22, y) for y in range(9, 20)]
T_ROUTE = [(14, y) for y in range(24, 18, -1)] + [(x, 18) for x in range(14, 20)]


def board_2019():
    """As the task has it: 36 rows, with `_` both above the maze and in the house."""
    house = ["-" if y == DOOR_ROW else "_" for y in range(32)]
    rows = [row.replace("#", "|").replace("-", house[y]).replace(".", " ") for y, row in enumerate(MAZE_2019)]
    return np.array([list(row) for row in ["_" * 28] * 3 + rows[1:] + ["_" * 28] * 2])


def t_board(arm_tiles=8):
    board = np.full((36, 28), "_")
    board[17, 13 - arm_tiles : 14 + arm_tiles] = " "
    board[17:26, 13] = " "
    return board


def life(board=None, route=ROUTE, ghosts=2, start_s=500.0, frames_a_tile=5):
    """Pac-Man eats his way along `route`. The screen drops one frame."""
    board = board_2019() if board is None else board.copy()
    for x, y in route[1:]:
        board[y - 1, x - 1] = "."
    tiles = np.repeat(route, frames_a_tile, axis=0).astype(float)
    frames = len(tiles)
    boards = []
    for x, y in tiles.astype(int):
        board[y - 1, x - 1] = " "
        boards.append(board.ravel().copy())
    eaten = np.array([len(route) - 1 - np.sum(each == ".") for each in boards])

    def each_frame(value):
        return np.full((1, frames), float(value))

    def each_ghost(first, second):
        return (
            np.vstack([each_frame(first), each_frame(second if ghosts == 2 else np.inf)])
            if ghosts
            else np.zeros((0, 0))
        )

    flips = np.arange(frames) + (np.arange(frames) >= 20)
    return {
        "time": {"vbl": start_s + flips[None] / 59.9, "ifi": np.array([[1 / 59.9]])},
        "gameMap": {"currentTiles": np.array(boards).T},
        "pacMan": {
            "tile_x": tiles[None, :, 0],
            "tile_y": tiles[None, :, 1],
            "pixel_x": 25 * tiles[None, :, 0] - 13,
            "pixel_y": 25 * tiles[None, :, 1] - 13,
        },
        "ghosts": {
            "tile_x": each_ghost(14, 15),
            "tile_y": each_ghost(18, 19),
            "pixel_x": each_ghost(337, 362),
            "pixel_y": each_ghost(437, 462),
            "mode": each_ghost(4, 4),
            "scared": each_ghost(0, 0),
        },
        "energizer": {
            "count": each_frame(0),
            "duration": each_frame(840),
            "flashes": each_frame(5),
            "flashInterval": each_frame(14),
            "pointsFramesLeft": each_frame(0),
        },
        "direction": {way: each_frame(way == "right") for way in ("up", "down", "left", "right")},
        "rewd": {"reward": 3.0 * eaten[None], "magdot": each_frame(3)},
    }


def day(lives, result=0):
    """`lives` is by (round, life)."""
    games = {}
    for (game, number), data in lives.items():
        games[f"game_{game}_{number}"] = data
        games[f"game_{game}_{number}_info"] = {"result": np.array([[float(result)]])}
    return {"allGamesData": games}


def save_v7(path, variables):
    def as_scipy(value):
        if isinstance(value, dict):
            return {name: as_scipy(field) for name, field in value.items()}
        is_text = value.dtype.kind == "U"
        return np.array(["".join(row) for row in value]) if is_text else value

    scipy.io.savemat(path, as_scipy(variables), do_compression=True, appendmat=False)
    return path


def load_v7(path):
    def as_dict(value):
        if value.dtype.names:
            return {name: as_dict(value[0, 0][name]) for name in value.dtype.names}
        return value

    variables = scipy.io.loadmat(path, chars_as_strings=False, mat_dtype=True)
    return {name: as_dict(value) for name, value in variables.items() if not name.startswith("__")}


def save_v73(path, variables):
    """Lays the file out as MATLAB does."""

    def add(group, name, value):
        if isinstance(value, dict):
            item, kind = group.create_group(name), "struct"
            fields = np.empty(len(value), dtype=h5py.vlen_dtype("S1"))
            for index, (field, inner) in enumerate(value.items()):
                fields[index] = np.frombuffer(field.encode(), "S1")
                add(item, field, inner)
            item.attrs["MATLAB_fields"] = fields
        else:
            kind = {"U": "char", "b": "logical", "f": "double"}[value.dtype.kind]
            if kind == "char":
                value = np.ascontiguousarray(value).view(np.uint32).astype(np.uint16)
            if kind == "logical":
                value = value.astype(np.uint8)
            if value.size == 0:
                item = group.create_dataset(name, data=np.array(value.shape, np.uint64))
                item.attrs["MATLAB_empty"] = np.uint8(1)
            else:
                item = group.create_dataset(name, data=value.T, compression=3 if value.size > 100 else None)
            if kind != "double":
                item.attrs["MATLAB_int_decode"] = np.int32(value.itemsize)
        item.attrs["MATLAB_class"] = np.bytes_(kind)

    with h5py.File(path, "w", userblock_size=512, libver="earliest") as file:
        for name, value in variables.items():
            add(file, name, value)
    with open(path, "r+b") as file:
        text = b"MATLAB 7.3 MAT-file, Platform: GLNXA64, Created on: Mon Mar  3 10:00:00 2025 HDF5 schema 1.00 ."
        file.write(text.ljust(116) + bytes(8) + b"\x00\x02IM")
    return path


def save_table(path, data, gaze):
    """The lab's per-frame table of one life. `gaze` gives elX and elY from a frame's number and Pac-Man's pixel."""
    names = "DayTrial Step pacmanPos ghost1Pos ghost2Pos ifscared1 ifscared2 beans energizers fruitPos fruitType"
    with open(path, "w", newline="") as file:
        table = csv.writer(file)
        table.writerow([*names.split(), "Map", "ppX", "ppY", "g1pX", "g1pY", "g2pX", "g2pY", "elX", "elY"])
        for frame, board in enumerate(data["gameMap"]["currentTiles"].T):
            x, y, *pixel = (int(field[0, frame]) for field in data["pacMan"].values())
            beans = [(int(index) % 28 + 1, int(index) // 28 + 1) for index in np.flatnonzero(board == ".")]
            cells = ["1-1-Sim-03-Mar-2025", frame + 1, (x, y), (14, 18), "", 1, "", beans, "", "", ""]
            table.writerow([*cells, "".join(board), *pixel, 337, 437, "inf", "inf", *gaze(frame + 1, *pixel)])
    return path
