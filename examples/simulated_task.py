"""A small simulated Pac-Man task and player for the examples. Nothing here is real data.

With d a straight distance in tiles, Pac-Man steps to the neighbouring tile with the most

    appeal = Σ over food of 0.7^d + w Σ over ghosts of 0.7^d + noise,    w = 4 if they are scared, and otherwise −12

During each step the player fixates one object, picked with

    P(object) ∝ salience × 0.8^(d from Pac-Man)

Stimulation multiplies the ghosts' salience by `PLANTED_GAIN`.
"""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Tile = tuple[int, int]

#: The time that Pac-Man takes to cross a tile.
TILE_S = 25 / 60
GAZE_HZ = 240
SCARED_STEPS = 34
ENERGIZERS = 4
PELLETS = 84
#: How often a ghost that is not scared takes a random way.
WANDER_CHANCE = 0.3

PACMAN_SALIENCE = 1.0
GHOST_SALIENCE = 1.5
PELLET_SALIENCE = 0.1
#: The standard deviations of a fixation about its tile's centre, and of a sample about its fixation.
FIXATION_SD_TILES = 0.5
SAMPLE_SD_TILES = 0.01
#: How much likelier the simulated player is to look at a ghost while stimulated. The example finds this effect.
PLANTED_GAIN = 4.0


class Actor(NamedTuple):
    tile: Tile
    came_from: Tile

    def moved_to(self, tile: Tile) -> "Actor":
        return Actor(tile, came_from=self.tile)


class Game:
    """Moves a tile at a step. Pac-Man heads for pellets and shuns ghosts, and the ghosts chase him."""

    def __init__(self, rows: Sequence[str], seed: int) -> None:
        self._random = random.Random(seed)
        self._corridors: set[Tile] = set()
        for y, row in enumerate(rows):
            self._corridors |= {(x, y) for x, cell in enumerate(row) if cell == "."}
        #: The game's clock, in seconds.
        self.t = 0.0
        self.board = 0
        self.trial = 0
        self._start_board()

    def _start_board(self) -> None:
        tiles = self._random.sample(sorted(self._corridors), ENERGIZERS + PELLETS)
        self.energizers = set(tiles[:ENERGIZERS])
        self.pellets = set(tiles[ENERGIZERS:])
        self.board += 1
        self._start_life()

    def _start_life(self) -> None:
        self.trial += 1
        self._scared_steps_left = 0
        self._pacman = Actor((13, 24), came_from=(13, 24))
        self._ghosts = [Actor((13, 12), came_from=(14, 12)), Actor((14, 12), came_from=(13, 12))]

    @property
    def pacman(self) -> Tile:
        return self._pacman.tile

    @property
    def ghosts(self) -> list[Tile]:
        return [ghost.tile for ghost in self._ghosts]

    @property
    def is_scared(self) -> bool:
        return self._scared_steps_left > 0

    def step(self) -> None:
        self.t += TILE_S
        is_touched = any(self._tiles_from_pacman(ghost) <= 1 for ghost in self.ghosts)
        if not self.pellets:
            self._start_board()
        elif is_touched and not self.is_scared:
            self._start_life()
        else:
            self._move_pacman()
            self._ghosts = [self._moved_ghost(ghost) for ghost in self._ghosts]

    def _tiles_from_pacman(self, tile: Tile) -> float:
        return math.dist(tile, self.pacman)

    def _exits(self, actor: Actor) -> list[Tile]:
        """Nobody turns back, except at a dead end."""
        x, y = actor.tile
        neighbours = [(x, y - 1), (x, y + 1), (x - 1, y), (x + 1, y)]
        corridors = [tile for tile in neighbours if tile in self._corridors]
        onward = [tile for tile in corridors if tile != actor.came_from]
        return onward or corridors

    def _appeal(self, tile: Tile) -> float:
        food = sum(0.7 ** math.dist(tile, item) for item in sorted(self.pellets | self.energizers))
        ghosts = sum(0.7 ** math.dist(tile, ghost) for ghost in self.ghosts)
        w = 4 if self.is_scared else -12
        noise = self._random.gauss(0, 0.1)
        return food + w * ghosts + noise

    def _move_pacman(self) -> None:
        tile = max(self._exits(self._pacman), key=self._appeal)
        self._pacman = self._pacman.moved_to(tile)
        if tile in self.energizers:
            self._scared_steps_left = SCARED_STEPS
        elif self.is_scared:
            self._scared_steps_left -= 1
        self.pellets.discard(tile)
        self.energizers.discard(tile)

    def _moved_ghost(self, ghost: Actor) -> Actor:
        exits = self._exits(ghost)
        if self.is_scared or self._random.random() < WANDER_CHANCE:
            return ghost.moved_to(self._random.choice(exits))
        return ghost.moved_to(min(exits, key=self._tiles_from_pacman))


class Player:
    """Looks at one thing during each step: mostly Pac-Man, or else a ghost or a pellet that is near him."""

    def __init__(self, origin_px: Sequence[float], tile_px: float, seed: int) -> None:
        self._origin_px = origin_px
        self._tile_px = tile_px
        self._random = np.random.default_rng(seed)
        self._stimulated_until_t = -math.inf

    def stimulate(self, until: float) -> None:
        """`until` is on the game's clock, in seconds."""
        self._stimulated_until_t = until

    def gaze(self, game: Game) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        """The times and screen pixels of the samples from this step to the next."""
        target = self._pick_target(game)
        count = round(TILE_S * GAZE_HZ)
        t = game.t + np.arange(count) / GAZE_HZ
        # A tile's centre is half a tile from its corner.
        fixation_tiles = np.add(target, self._random.normal(0.5, FIXATION_SD_TILES, 2))
        samples_tiles = fixation_tiles + self._random.normal(0, SAMPLE_SD_TILES, (count, 2))
        samples_px = self._origin_px + self._tile_px * samples_tiles
        return t, samples_px[:, 0], samples_px[:, 1]

    def _pick_target(self, game: Game) -> Tile:
        gain = PLANTED_GAIN if game.t < self._stimulated_until_t else 1.0
        objects = [(game.pacman, PACMAN_SALIENCE)]
        objects += [(ghost, GHOST_SALIENCE * gain) for ghost in game.ghosts]
        objects += [(pellet, PELLET_SALIENCE) for pellet in sorted(game.pellets)]
        weights = np.array([salience * 0.8 ** math.dist(tile, game.pacman) for tile, salience in objects])
        picked = self._random.choice(len(objects), p=weights / weights.sum())
        tile, _ = objects[picked]
        return tile
