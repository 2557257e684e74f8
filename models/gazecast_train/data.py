"""The approaches to junctions that `gazecast dataset` writes, and batches of them.

`docs/training.md` describes the file. Throughout this package, `rows` picks a batch of N approaches by their numbers.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from . import paths
from .board import BOARD_CHANNELS, CHANNEL_NAMES, CHANNELS, TILES, WIDTH

# Where an approach came from.
PLAYED = 0
REARRANGED = 1
SIMULATED = 2


@dataclass
class Objects:
    """Everything but the walls in a batch of states. Each tensor has an entry for each object."""

    #: Which of the batch's states it is in.
    state: Tensor
    tile: Tensor
    channel: Tensor

    def where(self, keep: Tensor) -> Objects:
        return Objects(self.state[keep], self.tile[keep], self.channel[keep])

    def is_among(self, channels: Tensor) -> Tensor:
        return torch.isin(self.channel, channels)

    def in_present_frame(self) -> Objects:
        return self.where(self.channel < BOARD_CHANNELS)

    def in_earlier_frame(self) -> Objects:
        """Their channels are numbered as the present frame's are."""
        earlier = self.where(self.channel >= BOARD_CHANNELS)
        return Objects(earlier.state, earlier.tile, earlier.channel - BOARD_CHANNELS)

    def pacman_in_both_frames(self) -> Objects:
        return self.where(self.channel % BOARD_CHANNELS == CHANNEL_NAMES.index("pacman"))

    def draw_on(self, states: Tensor) -> None:
        by_tile = states.view(len(states), TILES, CHANNELS)
        by_tile[self.state, self.tile, self.channel] = 1


class Approaches:
    """A dataset file, with the path lengths from each of its junctions."""

    def __init__(self, path: Path, own_files: int) -> None:
        """The first `own_files` of its inputs are of the player being modelled."""
        with np.load(path) as archive:
            arrays = {name: archive[name] for name in archive.files}

        def column(name: str) -> Tensor:
            return torch.from_numpy(arrays[name]).long()

        #: For each input file, how many junctions were left out for being in excluded spans.
        self.excluded: list[int] = arrays["excluded"].tolist() if "excluded" in arrays else []

        #: [maze, row, column]: the mazes' characters.
        self.cells = arrays["cells"]
        #: [maze, row, column, channel]: the state with walls alone.
        self.empty = torch.from_numpy(arrays["empty"])
        #: [maze, tile, direction]
        self.neighbours = torch.stack([paths.neighbours(cells) for cells in self.cells])

        # A million dense states would not fit in memory, so the file lists where their ones are, end to end.
        self._ones = arrays["objects"]
        self._ends = column("ends")
        self._starts = torch.cat([torch.zeros(1, dtype=torch.long), self._ends[:-1]])

        self.maze = column("maze")
        self.junction = column("y") * WIDTH + column("x")
        self.heading = column("heading")
        self.exit = column("exit")
        self.origin = column("origin")
        self.file = column("file")
        self.game = column("game")
        #: Whether each approach is of the player being modelled, or was made from one that is.
        self.own = (self.file >= 0) & (self.file < own_files)

        # A site is one junction of one maze. Its many approaches share one search.
        sites, site_of_approach = torch.unique(self.maze * TILES + self.junction, return_inverse=True)
        self.site: Tensor = site_of_approach
        lengths = []
        for site in sites.tolist():
            maze, junction = divmod(site, TILES)
            lengths.append(paths.lengths_by_exit(self.cells[maze], self.neighbours[maze], junction))
        #: [site, exit, tile]
        self.path_steps = torch.stack(lengths)

    def __len__(self) -> int:
        return len(self._ends)

    def turns(self) -> Tensor:
        """The rows that were played and ended in an exit."""
        return torch.where((self.origin == PLAYED) & (self.exit >= 0))[0]

    def open_exits(self, rows: Tensor) -> Tensor:
        """[N, exit]"""
        steps_to_junction = self.path_steps[self.site[rows], :, self.junction[rows]]
        return steps_to_junction != paths.UNREACHABLE

    def steps_to(self, rows: Tensor, objects: Objects) -> Tensor:
        """[object, exit]: the path length from its state's junction to each object of a batch."""
        site = self.site[rows][objects.state]
        return self.path_steps[site, :, objects.tile].float()

    def object_counts(self, rows: Tensor) -> Tensor:
        return self._ends[rows] - self._starts[rows]

    def objects(self, rows: Tensor) -> Objects:
        counts = self.object_counts(rows)
        state = torch.repeat_interleave(counts)
        starts_in_batch = counts.cumsum(0) - counts
        place_in_state = torch.arange(len(state)) - starts_in_batch[state]
        place_in_file = self._starts[rows][state] + place_in_state
        ones = torch.from_numpy(self._ones[place_in_file.numpy()].astype(np.int64))
        return Objects(state, tile=ones // CHANNELS, channel=ones % CHANNELS)

    def empty_states(self, rows: Tensor) -> Tensor:
        """[N, 32, 28, 34]: a fresh copy of each approach's maze, with nothing in it."""
        return self.empty[self.maze[rows]]

    def states(self, rows: Tensor) -> Tensor:
        """[N, 32, 28, 34]: the network's input."""
        states = self.empty_states(rows)
        self.objects(rows).draw_on(states)
        return states
