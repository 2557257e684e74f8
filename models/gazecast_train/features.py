"""What the teacher knows of each exit of a junction. These features are gazecast's own, and not the paper's.

Most sum some kind of object, discounted by how far it is. With s(o, e) the steps to object o by way of exit e, and γ
the discount for each step:

    beyond(e)    = Σ γ^s(o, e)   over the objects to which e is a shortest way
    reachable(e) = Σ γ^s(o, e)   over all of them, even where e is the long way round

A small γ sees only what is near. Most features come at several, and the teacher weighs them.

Others take the screen as the eye sees it, through walls. With r(o) the distance from the junction in tiles, θ(o, e) the
angle between the object and the exit, and λ the reach in tiles:

    pull(e)      = Σ exp(−r/λ) cos θ
    mean pull(e) = pull(e) / Σ exp(−r/λ)

The rest describe the corridor up to the next junction, and the exit's own direction.

They assume that a turn depends on the present frame, Pac-Man's heading and which ghosts are closing in, and on nothing
earlier. Divisors and logarithms only bring a feature near 1, since the teacher's penalty is the same for all.

To add a feature, give it a name and an [N, exit] tensor in one of the groups below.
"""

from __future__ import annotations

import torch
from torch import Tensor

from .board import CHANNEL_NAMES, DIRECTIONS, EXITS, JUICE_DROPS, TILES, channels, opposite, position_tiles
from .data import Approaches
from .paths import NO_TILE, UNREACHABLE

#: Each feature's name, and its values as [N, exit].
Features = dict[str, Tensor]

PELLET = channels("pellet")
ENERGIZER = channels("energizer")
FRUIT = channels("apple", "cherry", "melon", "orange", "strawberry")
FOOD = torch.cat([PELLET, ENERGIZER, FRUIT])
GHOST_1 = channels("ghost1 normal", "ghost1 beaten", "ghost1 scared", "ghost1 flashing")
GHOST_2 = channels("ghost2 normal", "ghost2 beaten", "ghost2 scared", "ghost2 flashing")
NORMAL_GHOST_1 = channels("ghost1 normal")
NORMAL_GHOST_2 = channels("ghost2 normal")
NORMAL_GHOSTS = channels("ghost1 normal", "ghost2 normal")
BEATEN_GHOSTS = channels("ghost1 beaten", "ghost2 beaten")
SCARED_GHOSTS = channels("ghost1 scared", "ghost2 scared")
FLASHING_GHOSTS = channels("ghost1 flashing", "ghost2 flashing")
EDIBLE_GHOSTS = torch.cat([SCARED_GHOSTS, FLASHING_GHOSTS])

JUICE_DROPS_BY_CHANNEL = torch.tensor([float(JUICE_DROPS.get(name, 0)) for name in CHANNEL_NAMES])
#: Food that is farther than this, or absent, counts as this far.
FARTHEST_FOOD_STEPS = 60.0
#: How far a corridor or a line of sight is followed.
LONGEST_WALK_STEPS = 30


def exit_features(data: Approaches, rows: Tensor) -> Tensor:
    """[N, exit, feature], in the order of `named_features`."""
    features = named_features(data, rows)
    return torch.stack(list(features.values()), -1)


def named_features(data: Approaches, rows: Tensor) -> Features:
    scene = _Scene(data, rows)
    features: Features = {}
    for group in (_food, _ghosts, _while_ghosts_are_edible, _heading, _on_screen, _corridor, _direction):
        features |= group(scene)
    return features


class _Scene:
    """A batch's objects as seen from its junctions. `kinds` are channels, and each sum is [N, exit]."""

    def __init__(self, data: Approaches, rows: Tensor) -> None:
        self.data = data
        self.rows = rows
        both_frames = data.objects(rows)
        self.objects = both_frames.in_present_frame()
        self._earlier_objects = both_frames.in_earlier_frame()
        #: [N, exit]: each exit's own number.
        self.exits = torch.arange(EXITS).expand(len(rows), EXITS)

        #: s, as [object, exit]
        self._steps = data.steps_to(rows, self.objects)
        fewest_steps = self._steps.amin(1, keepdim=True)
        self._is_shortest_way = (self._steps == fewest_steps) & (self._steps < UNREACHABLE)

        junction = data.junction[rows][self.objects.state]
        offset_tiles = position_tiles(self.objects.tile) - position_tiles(junction)
        #: r, as [object, 1]. It is never quite 0, since an object may be on the junction itself.
        self._distance_tiles = offset_tiles.norm(dim=1, keepdim=True) + 1e-6
        exit_vectors = torch.tensor(list(DIRECTIONS.values())).float()
        #: cos θ, as [object, exit]
        self._cosine = offset_tiles @ exit_vectors.T / self._distance_tiles

    def _sum_by_state(self, keep: Tensor, values: Tensor) -> Tensor:
        """Adds up `values`, which has a row for each object that is kept, within each state."""
        totals = torch.zeros(len(self.rows), values.shape[1])
        return totals.index_add_(0, self.objects.state[keep], values)

    def beyond(self, kinds: Tensor, gamma: float, weight: Tensor | None = None) -> Tensor:
        """`weight` multiplies each object's term."""
        keep = self.objects.is_among(kinds)
        terms = gamma ** self._steps[keep] * self._is_shortest_way[keep]
        if weight is not None:
            terms = terms * weight[keep, None]
        return self._sum_by_state(keep, terms)

    def reachable(self, kinds: Tensor, gamma: float) -> Tensor:
        keep = self.objects.is_among(kinds)
        return self._sum_by_state(keep, gamma ** self._steps[keep])

    def pull(self, kinds: Tensor, reach_tiles: float) -> Tensor:
        keep = self.objects.is_among(kinds)
        nearness = self._nearness(keep, reach_tiles)
        return self._sum_by_state(keep, nearness * self._cosine[keep])

    def mean_pull(self, kinds: Tensor, reach_tiles: float) -> Tensor:
        keep = self.objects.is_among(kinds)
        total_nearness = self._sum_by_state(keep, self._nearness(keep, reach_tiles))
        return self.pull(kinds, reach_tiles) / (total_nearness + 1e-6)

    def _nearness(self, keep: Tensor, reach_tiles: float) -> Tensor:
        return torch.exp(-self._distance_tiles[keep] / reach_tiles)

    def steps_to_nearest_food(self) -> Tensor:
        is_food = self.objects.is_among(FOOD)
        state = self.objects.state[is_food, None].expand(-1, EXITS)
        nearest = torch.full((len(self.rows), EXITS), FARTHEST_FOOD_STEPS)
        return nearest.scatter_reduce_(0, state, self._steps[is_food], "amin")

    def is_closing_in(self) -> Tensor:
        """[object]: 1 for a ghost that was farther from the junction in the earlier frame, and otherwise 0."""
        steps_now = self._steps.amin(1)
        is_closing = torch.zeros(len(steps_now), dtype=torch.bool)
        for ghost in (GHOST_1, GHOST_2):
            earlier = self._earlier_objects.where(self._earlier_objects.is_among(ghost))
            # A ghost that was not on the board keeps a 0, and so is not closing in.
            steps_before = torch.zeros(len(self.rows))
            steps_before[earlier.state] = self.data.steps_to(self.rows, earlier).amin(1)
            was_farther = steps_before[self.objects.state] > steps_now
            is_closing |= self.objects.is_among(ghost) & was_farther
        return is_closing.float()


def _food(scene: _Scene) -> Features:
    features = {}
    for gamma in (0.5, 0.7, 0.85, 0.95):
        features[f"log pellets beyond, γ {gamma}"] = scene.beyond(PELLET, gamma).log1p()
    for gamma in (0.5, 0.7, 0.85):
        food = scene.reachable(FOOD, gamma) + 1e-9
        features[f"share of reachable food, γ {gamma}"] = food / food.sum(1, keepdim=True)

    nearest_steps = scene.steps_to_nearest_food()
    detour_steps = nearest_steps - nearest_steps.amin(1, keepdim=True)
    features["nearest food"] = 0.8**nearest_steps
    features["nearest food, against the best exit's"] = 0.7**detour_steps
    features["log steps to food"] = nearest_steps.log1p() / 2

    for gamma in (0.7, 0.9):
        features[f"energizers beyond, γ {gamma}"] = scene.beyond(ENERGIZER, gamma)
    juice_drops = JUICE_DROPS_BY_CHANNEL[scene.objects.channel]
    features["fruit beyond"] = scene.beyond(FRUIT, 0.8)
    features["fruit's juice beyond"] = scene.beyond(FRUIT, 0.92, weight=juice_drops / 10)
    return features


def _ghosts(scene: _Scene) -> Features:
    features = {}
    for name, ghost in (("ghost 1", NORMAL_GHOST_1), ("ghost 2", NORMAL_GHOST_2)):
        for gamma in (0.7, 0.88):
            features[f"threat of {name}, γ {gamma}"] = scene.reachable(ghost, gamma)
    is_closing_in = scene.is_closing_in()
    for gamma in (0.7, 0.88):
        features[f"ghosts closing in, γ {gamma}"] = scene.beyond(NORMAL_GHOSTS, gamma, weight=is_closing_in)
    for gamma in (0.75, 0.9, 0.97):
        features[f"scared ghosts beyond, γ {gamma}"] = scene.beyond(SCARED_GHOSTS, gamma)
    features["flashing ghosts beyond"] = scene.beyond(FLASHING_GHOSTS, 0.85)
    features["beaten ghosts beyond"] = scene.beyond(BEATEN_GHOSTS, 0.85)
    return features


def _while_ghosts_are_edible(scene: _Scene) -> Features:
    """Lets food have another worth while there is a ghost to hunt."""
    edible_by_exit = scene.beyond(EDIBLE_GHOSTS, gamma=1.0)
    any_is_edible = edible_by_exit.sum(1, keepdim=True).clamp(max=1).expand(-1, EXITS)
    return {
        "a ghost is edible": any_is_edible,
        "a ghost is edible × energizers beyond": any_is_edible * scene.beyond(ENERGIZER, 0.8),
        "a ghost is edible × log pellets beyond": any_is_edible * scene.beyond(PELLET, 0.7).log1p(),
    }


def _heading(scene: _Scene) -> Features:
    """Lets it take a stronger reason to turn back than to go on."""
    heading = scene.data.heading[scene.rows, None]
    is_straight_on = (scene.exits == heading).float()
    is_back = (scene.exits == opposite(heading)).float()
    return {
        "straight on": is_straight_on,
        "back": is_back,
        "back × log pellets beyond": is_back * scene.beyond(PELLET, 0.7).log1p(),
        "back × nearest food": is_back * 0.8 ** scene.steps_to_nearest_food(),
        "back × threat of ghosts": is_back * scene.reachable(NORMAL_GHOSTS, 0.7),
        "back × scared ghosts beyond": is_back * scene.beyond(SCARED_GHOSTS, 0.75),
    }


def _on_screen(scene: _Scene) -> Features:
    return {
        "mean pull of near food": scene.mean_pull(FOOD, reach_tiles=3),
        "mean pull of all food": scene.mean_pull(FOOD, reach_tiles=30),
        "pull of ghost 1": scene.pull(NORMAL_GHOST_1, reach_tiles=6),
        "pull of ghost 2": scene.pull(NORMAL_GHOST_2, reach_tiles=6),
        "pull of scared ghosts": scene.pull(SCARED_GHOSTS, reach_tiles=10),
        "pull of energizers": scene.pull(ENERGIZER, reach_tiles=8),
        "pull of fruit": scene.pull(FRUIT, reach_tiles=10),
    }


def _corridor(scene: _Scene) -> Features:
    food = scene.objects.where(scene.objects.is_among(FOOD))
    has_food = torch.zeros(len(scene.rows), TILES)
    has_food[food.state, food.tile] = 1
    length_steps, food_count = _walk_to_next_junction(scene, has_food)
    return {
        "corridor has food": (food_count > 0).float(),
        "log food in corridor": food_count.log1p(),
        "corridor's length": length_steps / 10,
        "empty corridor's length": (food_count == 0) * length_steps / 10,
        "log food in line of sight": _food_in_line_of_sight(scene, has_food).log1p(),
    }


def _walk_to_next_junction(scene: _Scene, has_food: Tensor) -> tuple[Tensor, Tensor]:
    """The steps taken and the food passed. All exits of all states are walked at once, round any corners."""
    data = scene.data
    maze = data.maze[scene.rows, None]
    tile = data.junction[scene.rows, None].expand(-1, EXITS)
    direction = scene.exits
    is_walking = data.open_exits(scene.rows)
    length_steps = torch.zeros(len(scene.rows), EXITS)
    food_count = torch.zeros(len(scene.rows), EXITS)
    for _ in range(LONGEST_WALK_STEPS):
        # A walk that has ended is still moved, and counts nothing. The clamp keeps it on the board.
        tile = data.neighbours[maze, tile, direction].clamp(min=0)
        length_steps += is_walking
        food_count += is_walking * has_food.gather(1, tile)

        is_open = data.neighbours[maze, tile] != NO_TILE
        is_back = torch.arange(EXITS) == opposite(direction)[..., None]
        leads_on = is_open & ~is_back
        is_walking = is_walking & (leads_on.sum(-1) == 1)
        direction = leads_on.byte().argmax(-1)
    return length_steps, food_count


def _food_in_line_of_sight(scene: _Scene, has_food: Tensor) -> Tensor:
    """The food straight out of each exit as far as the first wall, discounted by 0.9 a tile."""
    data = scene.data
    maze = data.maze[scene.rows, None]
    tile = data.junction[scene.rows, None].expand(-1, EXITS)
    is_in_sight = data.open_exits(scene.rows)
    food = torch.zeros(len(scene.rows), EXITS)
    for step in range(LONGEST_WALK_STEPS):
        ahead = data.neighbours[maze, tile, scene.exits]
        is_in_sight = is_in_sight & (ahead != NO_TILE)
        tile = ahead.clamp(min=0)
        food += 0.9**step * is_in_sight * has_food.gather(1, tile)
    return food


def _direction(scene: _Scene) -> Features:
    """A player's bias towards a direction, whatever lies there."""
    features = {}
    for number, name in enumerate(DIRECTIONS):
        features[name] = (scene.exits == number).float()
    # About 0 at the top of the maze, and 1 at the bottom.
    depth = scene.data.junction[scene.rows, None] / TILES
    features["up rather than down × depth in the maze"] = depth * (features["up"] - features["down"])
    return features
