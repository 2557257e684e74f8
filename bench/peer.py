"""The peer: the daemon that a lab would write in Python, with pyzmq, NumPy and ONNX Runtime.

It runs the same model at the same junctions, and publishes maps of the same sizes. It is written to
be quick: one preallocated tensor, no Python loop over tiles, no garbage collection, and gaze read
only after frames that trigger nothing. It does less than gazecast: its forecast is a plain mixture,
and it has no filter, outcomes or checks of its input.
"""

from __future__ import annotations

import argparse
import gc
import os
import time
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import msgpack
import numpy as np
import onnxruntime
import zmq
from numpy.typing import NDArray

Tile = tuple[int, int]
Frame = dict[str, Any]
Floats = NDArray[np.float32]

WIDTH, HEIGHT, BOARD_CHANNELS = 28, 32, 17
ORIGIN_PX, TILE_PX = np.array([610.0, 140.0]), 25.0
STEPS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
FRUITS = {"apple": 3, "cherry": 4, "melon": 5, "orange": 6, "strawberry": 7}
MODES = {"normal": 0, "beaten": 1, "scared": 2, "flashing": 3}
#: The forecast's weight on an object, by its channel.
WEIGHTS = np.array([0, 0.02, *[0.2] * 14, 1], np.float32)
COLUMNS, ROWS = np.arange(WIDTH, dtype=np.float32), np.arange(HEIGHT, dtype=np.float32)


def objects(frame: Frame) -> NDArray[np.intp]:
    """The x, y and channel of everything on the grid, as three rows."""
    found = [(*tile, 1) for tile in frame["pellets"]] + [(*tile, 2) for tile in frame["energizers"]]
    if fruit := frame["fruit"]:
        found.append((*fruit["tile"], FRUITS[fruit["kind"]]))
    actors = [(*ghost["tile"], 8 + 4 * i + MODES[ghost["mode"]]) for i, ghost in enumerate(frame["ghosts"]) if ghost]
    found += [actor for actor in (*actors, (*frame["pacman"], 16)) if 0 <= actor[0] < WIDTH]
    return np.array(found, np.intp).reshape(-1, 3).T


def mixture(x: Floats, y: Floats, weights: Floats) -> Floats:
    """A Gaussian on each object, as one product of their rows and columns."""
    across, down = (np.exp(np.maximum(-0.4 * (axis - at[:, None]) ** 2, -20)) for axis, at in ((COLUMNS, x), (ROWS, y)))
    tiles: Floats = (down.T * weights) @ across + np.float32(1e-4)
    tiles /= tiles.sum()
    return tiles


class Peer:
    def __init__(self, model: str, maze: list[str]) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_free_dimension_override_by_name("N", 1)
        self.session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self.state = np.zeros((1, HEIGHT, WIDTH, 2 * BOARD_CHANNELS), np.float32)
        self.state[0, :, :, ::BOARD_CHANNELS] = np.array([[cell == "#" for cell in row] for row in maze])[..., None]
        self.session.run(None, {"state": self.state})

        corridors = {(x, y) for y, row in enumerate(maze) for x, cell in enumerate(row) if cell == "."}
        around = {(x, y): {way: ((x + i) % WIDTH, y + j) for way, (i, j) in STEPS.items()} for x, y in corridors}
        exits = {tile: {way: to for way, to in ways.items() if to in corridors} for tile, ways in around.items()}
        self.junctions = {tile: np.array([way in to for way in STEPS]) for tile, to in exits.items() if len(to) > 2}
        self.ahead = {tile: [pair for pair in to.items() if pair[1] in self.junctions] for tile, to in exits.items()}
        #: The first frame on Pac-Man's present tile, and its objects.
        self.arrival: tuple[Frame, NDArray[np.intp]] | None = None
        self.drift = np.zeros(2, np.float32)
        self.seq = 0

    def take_frame(self, frame: Frame) -> dict[str, Any] | None:
        last = self.arrival if self.arrival and self.arrival[0]["trial"] == frame["trial"] else None
        if last and last[0]["pacman"] == frame["pacman"]:
            return None
        self.arrival = frame, objects(frame)
        if last:
            for heading, junction in self.ahead.get(tuple(frame["pacman"]), ()):
                if list(junction) != last[0]["pacman"]:
                    return self.predict(frame, self.arrival[1], last[1], junction, heading)
        return None

    def predict(
        self, frame: Frame, near: NDArray[np.intp], earlier: NDArray[np.intp], junction: Tile, heading: str
    ) -> dict[str, Any]:
        x, y, channel = near
        ones = (0, y, x, channel), (0, earlier[1], earlier[0], earlier[2] + BOARD_CHANNELS)
        self.state[ones[0]] = self.state[ones[1]] = 1
        logits, rollout = self.session.run(["logits", "rollout"], {"state": self.state})
        self.state[ones[0]] = self.state[ones[1]] = 0

        choice = np.exp(logits[0] - logits.max()) * self.junctions[junction]
        weights = WEIGHTS[channel] * np.sqrt(rollout[0, y // 2 * (WIDTH // 2) + x // 2] + np.float32(1e-4))
        at_x, at_y = near[:2].astype(np.float32)
        forecast = mixture(at_x, at_y, weights)
        condensed = np.zeros((HEIGHT, WIDTH), np.float32)
        condensed[y, x] = weights / weights.sum()
        row, column = divmod(int(forecast.argmax()), WIDTH)
        self.seq += 1
        return {
            "v": 1,
            "seq": self.seq,
            "frame_seq": frame["seq"],
            "frame_t": frame["t"],
            "trial": frame["trial"],
            "tag": frame.get("tag"),
            "junction": junction,
            "heading": heading,
            "choice": (choice / choice.sum()).tolist(),
            "rollout": rollout.tobytes(),
            "condensed": condensed.tobytes(),
            "forecast": forecast.tobytes(),
            "forecast_tracker": mixture(at_x + self.drift[0], at_y + self.drift[1], weights).tobytes(),
            "peak_px": (ORIGIN_PX + TILE_PX * np.array([column + 0.5, row + 0.5])).tolist(),
            "drift": self.drift.tolist(),
        }

    def take_gaze(self, messages: list[dict[str, Any]]) -> None:
        pixels = [at for gaze in messages for at in zip(gaze["x"], gaze["y"], strict=True) if None not in at]
        if pixels and self.arrival:
            offset = (np.mean(pixels, 0) - ORIGIN_PX) / TILE_PX - 0.5 - self.arrival[0]["pacman"]
            self.drift += 0.002 * np.clip(offset - self.drift, -2, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "maze"):
        parser.add_argument(name)
    for name in ("--game", "--gaze", "--publish"):
        parser.add_argument(name, required=True, help="an endpoint to connect to")
    args = parser.parse_args()
    peer = Peer(args.model, Path(args.maze).read_text().split())

    # Gaze has a context, and so an I/O thread, to itself.
    frames, tracker = zmq.Context(), zmq.Context()
    publish, game, gaze = frames.socket(zmq.PUB), frames.socket(zmq.SUB), tracker.socket(zmq.SUB)
    publish.connect(args.publish)
    for socket, topic, endpoint in ((game, "frame", args.game), (gaze, "gaze", args.gaze)):
        socket.subscribe(topic)
        socket.connect(endpoint)
    gc.disable()
    while True:
        message = game.recv()
        received = time.perf_counter()
        if attention := peer.take_frame(msgpack.unpackb(message[len("frame ") :])):
            attention["latency_us"] = (time.perf_counter() - received) * 1e6
            publish.send(b"attention " + msgpack.packb(attention))
        else:
            waiting = []
            try:
                while True:
                    waiting.append(msgpack.unpackb(gaze.recv(zmq.DONTWAIT)[len("gaze ") :]))
            except zmq.Again:
                peer.take_gaze(waiting)


if __name__ == "__main__":
    main()
