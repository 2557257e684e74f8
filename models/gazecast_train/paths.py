"""Paths through a maze. A maze is given as its characters: `#` is wall and `.` is corridor."""

from __future__ import annotations

from collections import deque

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .board import DIRECTIONS, EXITS, HEIGHT, TILES, WIDTH

WALL = ord("#")
CORRIDOR = ord(".")
#: Stands for a neighbour that is wall, or off the board.
NO_TILE = -1
#: The path length to a tile that cannot be reached.
UNREACHABLE = 255


def neighbours(cells: NDArray[np.uint8]) -> Tensor:
    """[tile, direction]: the tile one step on, or `NO_TILE`."""
    numbers = np.arange(TILES).reshape(HEIGHT, WIDTH)
    tiles = np.where(cells == WALL, NO_TILE, numbers)
    # The tunnel joins the left edge to the right. Nothing joins the top to the bottom.
    wrapped = np.pad(tiles, ((0, 0), (1, 1)), "wrap")
    padded = np.pad(wrapped, ((1, 1), (0, 0)), constant_values=NO_TILE)
    by_direction = []
    for step_x, step_y in DIRECTIONS.values():
        top = 1 + step_y
        left = 1 + step_x
        shifted = padded[top : top + HEIGHT, left : left + WIDTH]
        by_direction.append(shifted.ravel())
    return torch.from_numpy(np.stack(by_direction, -1))


def lengths_by_exit(cells: NDArray[np.uint8], neighbours: Tensor, junction: int) -> Tensor:
    """[exit, tile]: the fewest steps from a junction to each tile, leaving by that exit and never coming back.

    It is a breadth-first search from each exit. Through a closed exit even the junction is `UNREACHABLE`.
    """
    neighbours_of = neighbours.tolist()
    lengths = np.full((EXITS, TILES), UNREACHABLE)
    for direction, steps in enumerate(lengths):
        first = neighbours_of[junction][direction]
        if first == NO_TILE or cells.flat[first] != CORRIDOR:
            continue
        steps[junction] = 0
        steps[first] = 1
        queue = deque([first])
        while queue:
            tile = queue.popleft()
            for neighbour in neighbours_of[tile]:
                if neighbour != NO_TILE and steps[neighbour] == UNREACHABLE:
                    steps[neighbour] = steps[tile] + 1
                    queue.append(neighbour)
    return torch.from_numpy(lengths)
