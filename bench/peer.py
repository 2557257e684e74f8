"""The peer: the daemon that a lab would write in Python, with pyzmq, NumPy and ONNX Runtime.

It runs the same model at the same junctions, and publishes maps of the same sizes. It is written to
be quick: one preallocated tensor, no Python loop over tiles, no garbage collection, and gaze read
only after frames that trigger nothing. It does less than gazecast: its forecast is a plain mixture,
and it has no filter, outcomes or checks of its input.

With d the distance in tiles from an object, and rollout that of the object's patch:

    weight(object) = the weight of its kind × √(rollout + ε)
    forecast(tile) ∝ ε + Σ over objects of weight × exp(−0.4 d²)

Drift moves a little towards the offset of gaze from Pac-Man, at each batch of gaze. None of this was fitted to
anything: it is here to cost what such a forecast costs. It must stay one file, since `gazecast bench` holds a copy.
"""

from __future__ import annotations

import argparse
import gc
import os
import time
from pathlib import Path
from typing import Any, NamedTuple

# The libraries read these as they load.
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
#: Three rows: the x, y and channel of everything on the grid.
Objects = NDArray[np.intp]

WIDTH = 28
HEIGHT = 32
ORIGIN_PX = np.array([610.0, 140.0])
TILE_PX = 25.0
COLUMNS = np.arange(WIDTH, dtype=np.float32)
ROWS = np.arange(HEIGHT, dtype=np.float32)
STEPS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}

# The channels of one frame, as `docs/model-file.md` has them.
BOARD_CHANNELS = 17
PELLET = 1
ENERGIZER = 2
FRUITS = {"apple": 3, "cherry": 4, "melon": 5, "orange": 6, "strawberry": 7}
FIRST_GHOST = 8
MODES = {"normal": 0, "beaten": 1, "scared": 2, "flashing": 3}
PACMAN = 16

#: The forecast's weight on an object, by its channel: wall, pellet, the 14 others, Pac-Man.
WEIGHTS = np.array([0, 0.02, *[0.2] * 14, 1], np.float32)
EPSILON = np.float32(1e-4)
DRIFT_RATE = 0.002
LARGEST_DRIFT_ERROR_TILES = 2


class Arrival(NamedTuple):
    """The first frame on one of Pac-Man's tiles."""

    frame: Frame
    objects: Objects


def objects(frame: Frame) -> Objects:
    found = [(*tile, PELLET) for tile in frame["pellets"]]
    found += [(*tile, ENERGIZER) for tile in frame["energizers"]]
    fruit = frame["fruit"]
    if fruit:
        found.append((*fruit["tile"], FRUITS[fruit["kind"]]))
    actors = []
    for number, ghost in enumerate(frame["ghosts"]):
        if ghost:
            channel = FIRST_GHOST + len(MODES) * number + MODES[ghost["mode"]]
            actors.append((*ghost["tile"], channel))
    actors.append((*frame["pacman"], PACMAN))
    # An actor in the tunnel is off the grid.
    found += [actor for actor in actors if 0 <= actor[0] < WIDTH]
    return np.array(found, np.intp).reshape(-1, 3).T


def gaussians(axis_tiles: Floats, centres_tiles: Floats) -> Floats:
    """[object, place along the axis]"""
    exponent = -0.4 * (axis_tiles - centres_tiles[:, None]) ** 2
    # The floor keeps clear of denormal numbers, which are slow.
    heights: Floats = np.exp(np.maximum(exponent, -20))
    return heights


def mixture(x_tiles: Floats, y_tiles: Floats, weights: Floats) -> Floats:
    """A Gaussian on each object, as one product of their rows and columns."""
    across = gaussians(COLUMNS, x_tiles)
    down = gaussians(ROWS, y_tiles)
    tiles: Floats = (down.T * weights) @ across + EPSILON
    tiles /= tiles.sum()
    return tiles


def exits_of_corridors(maze: list[str]) -> dict[Tile, dict[str, Tile]]:
    """For each corridor tile, the tile that each of its open directions leads to."""
    corridors: set[Tile] = set()
    for y, row in enumerate(maze):
        corridors |= {(x, y) for x, cell in enumerate(row) if cell == "."}
    exits: dict[Tile, dict[str, Tile]] = {}
    for x, y in corridors:
        exits[x, y] = {}
        for direction, (step_x, step_y) in STEPS.items():
            neighbour = ((x + step_x) % WIDTH, y + step_y)
            if neighbour in corridors:
                exits[x, y][direction] = neighbour
    return exits


class Peer:
    def __init__(self, model: str, maze: list[str]) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        options.add_free_dimension_override_by_name("N", 1)
        self.session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        #: Holds only the walls between predictions.
        self.state = np.zeros((1, HEIGHT, WIDTH, 2 * BOARD_CHANNELS), np.float32)
        is_wall = np.array([list(row) for row in maze]) == "#"
        self.state[0, :, :, ::BOARD_CHANNELS] = is_wall[..., None]
        # The first run is slow, and is not to be timed.
        self.session.run(None, {"state": self.state})

        exits = exits_of_corridors(maze)
        #: For each junction, which of its four directions are open.
        self.open_exits: dict[Tile, NDArray[np.bool_]] = {}
        for tile, leads_to in exits.items():
            if len(leads_to) > 2:
                self.open_exits[tile] = np.array([direction in leads_to for direction in STEPS])
        #: For each corridor tile, the junctions next to it, each with the heading that leads there.
        self.junctions_beside: dict[Tile, list[tuple[str, Tile]]] = {}
        for tile, leads_to in exits.items():
            self.junctions_beside[tile] = [(heading, to) for heading, to in leads_to.items() if to in self.open_exits]

        self.arrival: Arrival | None = None
        self.drift_tiles = np.zeros(2, np.float32)
        self.seq = 0

    def take_frame(self, frame: Frame) -> dict[str, Any] | None:
        """A prediction, if Pac-Man has just come next to a junction other than the one that he left."""
        earlier = self.arrival
        if earlier and earlier.frame["trial"] != frame["trial"]:
            earlier = None
        if earlier and earlier.frame["pacman"] == frame["pacman"]:
            return None
        self.arrival = Arrival(frame, objects(frame))
        if earlier:
            for heading, junction in self.junctions_beside.get(tuple(frame["pacman"]), ()):
                if list(junction) != earlier.frame["pacman"]:
                    return self.predict(frame, self.arrival.objects, earlier.objects, junction, heading)
        return None

    def run_network(self, present: Objects, earlier: Objects) -> tuple[Floats, Floats]:
        """The logits and the rollout."""
        x, y, channel = present
        earlier_x, earlier_y, earlier_channel = earlier
        present_ones = (0, y, x, channel)
        earlier_ones = (0, earlier_y, earlier_x, earlier_channel + BOARD_CHANNELS)
        self.state[present_ones] = 1
        self.state[earlier_ones] = 1
        logits, rollout = self.session.run(["logits", "rollout"], {"state": self.state})
        self.state[present_ones] = 0
        self.state[earlier_ones] = 0
        return logits[0], rollout[0]

    def predict(self, frame: Frame, present: Objects, earlier: Objects, junction: Tile, heading: str) -> dict[str, Any]:
        logits, rollout = self.run_network(present, earlier)
        choice = np.exp(logits - logits.max()) * self.open_exits[junction]

        x, y, channel = present
        patch = y // 2 * (WIDTH // 2) + x // 2
        weights = WEIGHTS[channel] * np.sqrt(rollout[patch] + EPSILON)
        x_tiles, y_tiles = present[:2].astype(np.float32)
        forecast = mixture(x_tiles, y_tiles, weights)
        forecast_tracker = mixture(x_tiles + self.drift_tiles[0], y_tiles + self.drift_tiles[1], weights)
        condensed = np.zeros((HEIGHT, WIDTH), np.float32)
        condensed[y, x] = weights / weights.sum()
        row, column = divmod(int(forecast.argmax()), WIDTH)
        peak_px = ORIGIN_PX + TILE_PX * np.array([column + 0.5, row + 0.5])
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
            "forecast_tracker": forecast_tracker.tobytes(),
            "peak_px": peak_px.tolist(),
            "drift": self.drift_tiles.tolist(),
        }

    def take_gaze(self, messages: list[dict[str, Any]]) -> None:
        samples_px = []
        for gaze in messages:
            samples_px += [sample for sample in zip(gaze["x"], gaze["y"], strict=True) if None not in sample]
        if samples_px and self.arrival:
            gaze_tiles = (np.mean(samples_px, 0) - ORIGIN_PX) / TILE_PX
            # Pac-Man is at the centre of his tile.
            offset_tiles = gaze_tiles - 0.5 - self.arrival.frame["pacman"]
            error_tiles = offset_tiles - self.drift_tiles
            self.drift_tiles += DRIFT_RATE * np.clip(error_tiles, -LARGEST_DRIFT_ERROR_TILES, LARGEST_DRIFT_ERROR_TILES)


def waiting_gaze(socket: zmq.Socket[bytes]) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    while True:
        try:
            message = socket.recv(zmq.DONTWAIT)
        except zmq.Again:
            return messages
        messages.append(msgpack.unpackb(message[len("gaze ") :]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "maze"):
        parser.add_argument(name)
    for name in ("--game", "--gaze", "--publish"):
        parser.add_argument(name, required=True, help="an endpoint to connect to")
    args = parser.parse_args()
    peer = Peer(args.model, Path(args.maze).read_text().split())

    # Gaze has a context, and so an I/O thread, to itself.
    game_context = zmq.Context()
    gaze_context = zmq.Context()
    publish = game_context.socket(zmq.PUB)
    game = game_context.socket(zmq.SUB)
    gaze = gaze_context.socket(zmq.SUB)
    publish.connect(args.publish)
    for socket, topic, endpoint in ((game, "frame", args.game), (gaze, "gaze", args.gaze)):
        socket.subscribe(topic)
        socket.connect(endpoint)
    gc.disable()
    while True:
        message = game.recv()
        received_s = time.perf_counter()
        frame = msgpack.unpackb(message[len("frame ") :])
        attention = peer.take_frame(frame)
        if attention:
            attention["latency_us"] = (time.perf_counter() - received_s) * 1e6
            publish.send(b"attention " + msgpack.packb(attention))
        else:
            peer.take_gaze(waiting_gaze(gaze))


if __name__ == "__main__":
    main()
