"""The layout of a state, which is the network's input, and what its objects are worth.

A state is [row, column, channel], all zeros and ones. Its first 17 channels show the present frame, in which Pac-Man
is next to a junction. The other 17 show the earlier frame, in which he was one tile back. `docs/model-file.md` fixes
this layout. Tiles, and patches of 2×2 tiles, are numbered row by row from the top left.
"""

from __future__ import annotations

import torch
from torch import Tensor

HEIGHT = 32
WIDTH = 28
TILES = HEIGHT * WIDTH

CHANNEL_NAMES = [
    "wall",
    "pellet",
    "energizer",
    "apple",
    "cherry",
    "melon",
    "orange",
    "strawberry",
    "ghost1 normal",
    "ghost1 beaten",
    "ghost1 scared",
    "ghost1 flashing",
    "ghost2 normal",
    "ghost2 beaten",
    "ghost2 scared",
    "ghost2 flashing",
    "pacman",
]
#: The channels of one frame.
BOARD_CHANNELS = len(CHANNEL_NAMES)
CHANNELS = 2 * BOARD_CHANNELS

PATCH_ROWS = HEIGHT // 2
PATCH_COLUMNS = WIDTH // 2
PATCHES = PATCH_ROWS * PATCH_COLUMNS
TILES_PER_PATCH = 4
PATCH_VALUES = TILES_PER_PATCH * CHANNELS

#: The order of a junction's exits, and each one's step in x and y.
DIRECTIONS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
EXITS = len(DIRECTIONS)

#: The reward for eating each object. The daemon has the same values.
JUICE_DROPS = {
    "pellet": 2,
    "cherry": 3,
    "energizer": 4,
    "strawberry": 5,
    "orange": 8,
    "apple": 12,
    "melon": 17,
    "ghost1 scared": 8,
    "ghost2 scared": 8,
}


def channels(*names: str) -> Tensor:
    """The present frame's channels of these names."""
    return torch.tensor([CHANNEL_NAMES.index(name) for name in names])


def opposite(direction: Tensor) -> Tensor:
    """Opposite directions are paired in `DIRECTIONS`, so their numbers differ only in the last bit."""
    return direction ^ 1


def position_tiles(tile: Tensor) -> Tensor:
    """[..., 2]: the x and y of each tile."""
    return torch.stack([tile % WIDTH, tile // WIDTH], -1).float()


def patch_of(tile: Tensor) -> Tensor:
    row = tile // WIDTH
    column = tile % WIDTH
    return (row // 2) * PATCH_COLUMNS + column // 2


def to_patches(grid: Tensor) -> Tensor:
    """Cuts [N, 32, 28, C] into [N, 224, 4·C]. Within a patch the order is row, column, channel."""
    blocks = grid.reshape(len(grid), PATCH_ROWS, 2, PATCH_COLUMNS, 2, -1)
    return blocks.transpose(2, 3).reshape(len(grid), PATCHES, -1)
