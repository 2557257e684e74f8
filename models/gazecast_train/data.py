"""The approaches that `gazecast dataset` writes, and batches of them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

HEIGHT, WIDTH, CHANNELS = 32, 28, 34
TILES = HEIGHT * WIDTH
PATCHES = TILES // 4
PATCH_VALUES = 4 * CHANNELS
BOARD_CHANNELS = CHANNELS // 2
CHANNEL_NAMES = (
    ["wall", "pellet", "energizer", "apple", "cherry", "melon", "orange", "strawberry"]
    + [f"ghost{n} {mode}" for n in (1, 2) for mode in ("normal", "beaten", "scared", "flashing")]
    + ["pacman"]
)
PACMAN = CHANNEL_NAMES.index("pacman")
PLAYED, REARRANGED, SIMULATED = range(3)
STEPS = ((0, -1), (0, 1), (-1, 0), (1, 0))
#: The distance to a tile that cannot be reached.
FAR = 255


def to_patches(grid: Tensor) -> Tensor:
    """Cuts [N, 32, 28, C] into [N, 224, 4·C]: patches row-major, and row, column, channel within each."""
    n = len(grid)
    return grid.reshape(n, HEIGHT // 2, 2, WIDTH // 2, 2, -1).transpose(2, 3).reshape(n, PATCHES, -1)


def patch_of(tile: Tensor) -> Tensor:
    """The patch that holds each flat tile index."""
    return tile // WIDTH // 2 * (WIDTH // 2) + tile % WIDTH // 2


def _onward(cells: NDArray[np.uint8]) -> NDArray[np.int64]:
    tiles = np.where(cells == ord("#"), -1, np.arange(TILES).reshape(HEIGHT, WIDTH))
    padded = np.pad(np.pad(tiles, ((0, 0), (1, 1)), "wrap"), ((1, 1), (0, 0)), constant_values=-1)
    return np.stack([padded[1 + y : 1 + y + HEIGHT, 1 + x : 1 + x + WIDTH].ravel() for x, y in STEPS], -1)


@dataclass
class Objects:
    """Everything but walls in some approaches: one entry for each one in their tensors."""

    row: Tensor
    tile: Tensor
    channel: Tensor

    def where(self, keep: Tensor) -> Objects:
        return Objects(self.row[keep], self.tile[keep], self.channel[keep])


class Approaches:
    """A dataset file, with the distances from each of its junctions."""

    def __init__(self, path: Path, own_files: int) -> None:
        """The first `own_files` of its inputs are of the player being modelled."""
        with np.load(path) as archive:
            arrays = {name: archive[name] for name in archive.files}
        self._objects = arrays["objects"]
        #: For each input file, how many junctions were left out for being in excluded spans.
        self.excluded: list[int] = arrays["excluded"].tolist() if "excluded" in arrays else []
        self.cells = arrays["cells"]
        self.empty = torch.from_numpy(arrays["empty"])
        self._ends = torch.from_numpy(arrays["ends"])
        self._starts = torch.cat([torch.zeros(1, dtype=torch.long), self._ends[:-1]])
        names = ("maze", "heading", "exit", "origin", "file", "game")
        self.maze, self.heading, self.exit, self.origin, self.file, self.game = (
            torch.from_numpy(arrays[name]).long() for name in names
        )
        self.own = (self.file >= 0) & (self.file < own_files)
        self.junction = torch.from_numpy(arrays["y"] * WIDTH + arrays["x"]).long()
        #: [maze, tile, way]: the tile one step on, or -1 where that is wall.
        self.onward = torch.from_numpy(np.stack([_onward(cells) for cells in self.cells]))
        sites, self.site = torch.unique(self.maze * TILES + self.junction, return_inverse=True)
        #: [site, exit, tile]: steps from a junction of a maze, leaving by that exit and never coming back.
        self.distances = torch.stack([self._search(*divmod(site, TILES)) for site in sites.tolist()])

    def __len__(self) -> int:
        return len(self._ends)

    def _search(self, maze: int, junction: int) -> Tensor:
        cells, onward = self.cells[maze].ravel(), self.onward[maze].tolist()
        distances = np.full((4, TILES), FAR)
        for way, found in enumerate(distances):
            first = onward[junction][way]
            if first < 0 or cells[first] != ord("."):
                continue
            found[junction], found[first] = 0, 1
            queue = [first]
            for tile in queue:
                for neighbour in onward[tile]:
                    if neighbour >= 0 and found[neighbour] == FAR:
                        found[neighbour] = found[tile] + 1
                        queue.append(neighbour)
        return torch.from_numpy(distances)

    def turns(self) -> Tensor:
        """The approaches that were played and ended in an exit."""
        return torch.where((self.origin == PLAYED) & (self.exit >= 0))[0]

    def open_exits(self, rows: Tensor) -> Tensor:
        return self.distances[self.site[rows], :, self.junction[rows]] == 0

    def counts(self, rows: Tensor) -> Tensor:
        return self._ends[rows] - self._starts[rows]

    def objects(self, rows: Tensor) -> Objects:
        counts = self.counts(rows)
        row = torch.repeat_interleave(counts)
        places = torch.arange(len(row)) + (self._starts[rows] - counts.cumsum(0) + counts)[row]
        flat = torch.from_numpy(self._objects[places.numpy()].astype(np.int64))
        return Objects(row, flat // CHANNELS, flat % CHANNELS)

    def states(self, rows: Tensor) -> Tensor:
        """The network's input, [N, 32, 28, 34]."""
        states = self.empty[self.maze[rows]]
        objects = self.objects(rows)
        states.view(len(rows), TILES, CHANNELS)[objects.row, objects.tile, objects.channel] = 1
        return states
