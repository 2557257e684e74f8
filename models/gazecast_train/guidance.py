"""The small-data recipe's three extra losses. They are not the paper's, and none of them sees gaze.

**Maze.** A day of play is too little for the network to discover the maze, so it is told. From each patch's token after
layer 1, a throwaway head predicts two things about each of the patch's tiles: q, which exit leads there soonest, and
ŝ, how far it is. With s the steps from the junction, and p equal over the exits that take s steps:

    maze = Σ c [−Σₑ pₑ log qₑ + (ŝ − (log(1 + s) − 2.5))²] / Σ c,    c = 0.15 + 0.85^s

The sums are over tiles that can be reached. Near ones count for most, since they decide the turn.

**Pac-Man.** The junction is known only from where Pac-Man is, so every token must find him. With A the attention of
layer 1's first head:

    pacman = the mean over queries of −log Σ A over the patches that hold him, in either frame

**Shaping**, which is optional, pulls rollout towards a prior that falls with r, the distance from the junction:

    prior(patch) = Σ salience(object) exp(−r/λ) over its objects + 0.1 exp(−r/λ) of its nearest tile
    shaping      = the variance over patches of log rollout − log prior

It assumes that a player attends to Pac-Man and what is near him. Rollout that was shaped is no evidence for that.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from .board import (
    CHANNEL_NAMES,
    EXITS,
    HEIGHT,
    PATCHES,
    TILES,
    TILES_PER_PATCH,
    WIDTH,
    patch_of,
    position_tiles,
    to_patches,
)
from .data import Approaches
from .network import PATCH_TOKENS, Activations
from .patch_sample import PatchSample
from .paths import UNREACHABLE

SALIENCE = {
    "wall": 0,
    "pellet": 1,
    "energizer": 2,
    "apple": 3,
    "cherry": 2,
    "melon": 3,
    "orange": 3,
    "strawberry": 2,
    "ghost1 normal": 3,
    "ghost1 beaten": 1,
    "ghost1 scared": 4,
    "ghost1 flashing": 3,
    "ghost2 normal": 3,
    "ghost2 beaten": 1,
    "ghost2 scared": 4,
    "ghost2 flashing": 3,
    "pacman": 4,
}
SALIENCE_BY_CHANNEL = torch.tensor([float(SALIENCE[name]) for name in CHANNEL_NAMES])
#: That of any patch, even an empty one.
BACKGROUND_SALIENCE = 0.1
#: λ
REACH_TILES = 3

# What the maze loss holds for each tile, along the last axis. The head predicts the first two.
EXIT_SHARES = slice(0, EXITS)
LOG_STEPS = EXITS
IMPORTANCE = EXITS + 1
PREDICTIONS_PER_TILE = EXITS + 1


def _maze_targets(data: Approaches) -> Tensor:
    """[site, patch, tile of the patch, 6]: p for each exit, the target of ŝ, and c."""
    steps_by_exit = data.path_steps.transpose(1, 2).float()
    s = steps_by_exit.amin(-1, keepdim=True)
    is_shortest_way = (steps_by_exit == s).float()
    p = is_shortest_way / is_shortest_way.sum(-1, keepdim=True)
    centred_log_steps = s.log1p() - 2.5
    c = (s < UNREACHABLE) * (0.15 + 0.85**s)
    by_tile = torch.cat([p, centred_log_steps, c], -1)
    by_patch = to_patches(by_tile.unflatten(1, (HEIGHT, WIDTH)))
    return torch.unflatten(by_patch, -1, (TILES_PER_PATCH, -1))


class Guidance(nn.Module):
    def __init__(self, data: Approaches, width: int) -> None:
        super().__init__()
        self.data = data
        self.map_head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, TILES_PER_PATCH * PREDICTIONS_PER_TILE))
        self.maze_targets = _maze_targets(data)
        positions = position_tiles(torch.arange(TILES))
        #: [tile, tile]: in a straight line.
        self.distance_tiles = torch.cdist(positions, positions)
        #: [tile, patch]: to the patch's nearest tile.
        self.patch_distance_tiles = to_patches(self.distance_tiles.reshape(TILES, HEIGHT, WIDTH, 1)).amin(-1)

    def maze_loss(self, run: Activations, rows: Tensor, sample: PatchSample) -> Tensor:
        site = self.data.site[rows][:, None]
        targets = self.maze_targets[site, sample.kept.cpu()].to(run.logits.device)
        p = targets[..., EXIT_SHARES]
        c = targets[..., IMPORTANCE]

        by_patch = self.map_head(run.after_first_layer[:, PATCH_TOKENS])
        predicted = by_patch.unflatten(-1, (TILES_PER_PATCH, PREDICTIONS_PER_TILE))
        q_logits = predicted[..., EXIT_SHARES]
        # Written out, because log_softmax is slow over so short a last axis. The clamp keeps exp finite.
        log_normaliser = q_logits.clamp(max=30).exp().sum(-1).log()
        cross_entropy = log_normaliser - (p * q_logits).sum(-1)
        distance_error = predicted[..., LOG_STEPS] - targets[..., LOG_STEPS]
        tile_loss = cross_entropy + distance_error.square()
        loss: Tensor = (tile_loss * c).sum() / c.sum()
        return loss

    def pacman_loss(self, run: Activations, rows: Tensor, sample: PatchSample) -> Tensor:
        pacman = self.data.objects(rows).pacman_in_both_frames()
        holds_pacman = torch.zeros(len(rows), PATCHES)
        holds_pacman[pacman.state, patch_of(pacman.tile)] = 1
        first_layer = run.attention[0]
        A = first_layer[:, 0, :, PATCH_TOKENS]
        share_on_pacman = A @ sample.pick(holds_pacman)[..., None]
        return -torch.log(share_on_pacman + 1e-6).mean()

    def shaping_loss(self, run: Activations, rows: Tensor, sample: PatchSample) -> Tensor:
        prior = sample.pick(self._prior(rows))
        # A kept patch has the rollout of all those that it stands for.
        rollout = run.rollout() / sample.weight
        # Matching logarithms orders the faint patches too, which a divergence would ignore.
        log_ratio = torch.log(rollout + 1e-9) - prior.log()
        # The prior does not sum to 1, so a common factor is no error.
        deviation = log_ratio - log_ratio.mean(1, keepdim=True)
        return deviation.square().mean()

    def _prior(self, rows: Tensor) -> Tensor:
        """[N, patch]"""
        junction = self.data.junction[rows]
        objects = self.data.objects(rows).in_present_frame()
        r = self.distance_tiles[junction[objects.state], objects.tile]
        by_object = SALIENCE_BY_CHANNEL[objects.channel] * torch.exp(-r / REACH_TILES)
        from_objects = torch.zeros(len(rows), PATCHES)
        from_objects.index_put_((objects.state, patch_of(objects.tile)), by_object, accumulate=True)
        background = BACKGROUND_SALIENCE * torch.exp(-self.patch_distance_tiles[junction] / REACH_TILES)
        return from_objects + background
