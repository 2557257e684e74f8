"""A small simulated Pac-Man task and player for the examples. Nothing here is real data."""

import math
import random
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Tile = tuple[int, int]

#: The time that Pac-Man takes to cross a tile.
TILE_S = 25 / 60
GAZE_HZ = 240
SCARED_STEPS = 34
#: How much likelier the simulated player is to look at a ghost while stimulated. The example finds this effect.
PLANTED_GAIN = 4.0


class Game:
    """Moves a tile at a step. Pac-Man heads for pellets and shuns ghosts, and the ghosts chase him."""

    def __init__(self, rows: Sequence[str], seed: int) -> None:
        self._random = random.Random(seed)
        self._corridors = {(x, y) for y, row in enumerate(rows) for x, cell in enumerate(row) if cell == "."}
        self.t, self.board, self.trial = 0.0, 0, 0
        self._deal()

    def _deal(self) -> None:
        items = self._random.sample(sorted(self._corridors), 88)
        self.energizers, self.pellets = set(items[:4]), set(items[4:])
        self.board += 1
        self._start_life()

    def _start_life(self) -> None:
        self.trial += 1
        self._scared = 0
        # Each actor's tile, and the one before it.
        self._pacman, self._ghosts = ((13, 24), (13, 24)), [((13, 12), (14, 12)), ((14, 12), (13, 12))]

    @property
    def pacman(self) -> Tile:
        return self._pacman[0]

    @property
    def ghosts(self) -> list[Tile]:
        return [tile for tile, _ in self._ghosts]

    @property
    def is_scared(self) -> bool:
        return self._scared > 0

    def _exits(self, tile: Tile, before: Tile) -> list[Tile]:
        x, y = tile
        around = [way for way in ((x, y - 1), (x, y + 1), (x - 1, y), (x + 1, y)) if way in self._corridors]
        return [way for way in around if way != before] or around

    def _appeal(self, tile: Tile) -> float:
        food = sum(0.7 ** math.dist(tile, item) for item in sorted(self.pellets | self.energizers))
        threat = sum(0.7 ** math.dist(tile, ghost) for ghost in self.ghosts)
        return food + (4 if self.is_scared else -12) * threat + self._random.gauss(0, 0.1)

    def step(self) -> None:
        self.t += TILE_S
        if not self.pellets:
            return self._deal()
        if not self.is_scared and any(math.dist(ghost, self.pacman) <= 1 for ghost in self.ghosts):
            return self._start_life()
        self._pacman = max(self._exits(*self._pacman), key=self._appeal), self.pacman
        self._scared = SCARED_STEPS if self.pacman in self.energizers else max(0, self._scared - 1)
        self.pellets.discard(self.pacman)
        self.energizers.discard(self.pacman)
        for index, (tile, before) in enumerate(self._ghosts):
            exits = self._exits(tile, before)
            wanders = self.is_scared or self._random.random() < 0.3
            way = self._random.choice(exits) if wanders else min(exits, key=lambda way: math.dist(way, self.pacman))
            self._ghosts[index] = way, tile


class Player:
    """Looks at one thing during each step: mostly Pac-Man, or else a ghost or a pellet that is near him."""

    def __init__(self, origin_px: Sequence[float], tile_px: float, seed: int) -> None:
        self._origin_px, self._tile_px, self._random = origin_px, tile_px, np.random.default_rng(seed)
        self._stimulated_until = -math.inf

    def stimulate(self, until: float) -> None:
        self._stimulated_until = until

    def gaze(self, game: Game) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        """The times and screen pixels of the samples from this step to the next."""
        gain = PLANTED_GAIN if game.t < self._stimulated_until else 1.0
        things = [(game.pacman, 1.0), *((ghost, 1.5 * gain) for ghost in game.ghosts)]
        things += [(pellet, 0.1) for pellet in sorted(game.pellets)]
        pull = np.array([weight * 0.8 ** math.dist(tile, game.pacman) for tile, weight in things])
        tile, _ = things[self._random.choice(len(things), p=pull / pull.sum())]
        t = game.t + np.arange(round(TILE_S * GAZE_HZ)) / GAZE_HZ
        tiles = np.add(tile, self._random.normal(0.5, 0.5, 2)) + self._random.normal(0, 0.01, (len(t), 2))
        x, y = (self._origin_px + self._tile_px * tiles).T
        return t, x, y
