"""The small-data recipe's extra losses. None of them sees gaze.

A day of play is too little for the network to discover the maze, so it is told: a throwaway head
after layer 1 learns which exit leads to each tile and how far it is, and head 1 is nudged towards
Pac-Man. Shaping, which is optional, also pulls rollout towards Pac-Man and what is near him.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .data import BOARD_CHANNELS, FAR, HEIGHT, PACMAN, PATCHES, TILES, WIDTH, Approaches, patch_of, to_patches
from .network import Pass

#: How strongly each channel draws the shaped rollout, before distance counts.
DRAW = torch.tensor([0, 1, 2, 3, 2, 3, 3, 2, 3, 1, 4, 3, 3, 1, 4, 3, 4.0])
#: How many empty patches, at least, stand in for all of them.
EMPTY_SAMPLE = 12


@dataclass
class Sample:
    """The patches that a batch is run on."""

    kept: Tensor
    #: How many patches each kept one stands for.
    weight: Tensor

    def bias(self) -> Tensor:
        keys = F.pad(self.weight.log(), (1, 0))
        return keys[:, None] * (1 - torch.eye(keys.shape[1], device=keys.device))

    def pick(self, by_patch: Tensor) -> Tensor:
        return by_patch.to(self.kept.device)[torch.arange(len(self.kept))[:, None], self.kept]


def sample_patches(data: Approaches, rows: Tensor, whole: bool, device: torch.device) -> Sample:
    """Every patch with an object and a few empty ones, weighted to stand for the rest.

    Most patches are empty, so this makes a step several times cheaper.
    """
    objects = data.objects(rows)
    occupied = torch.zeros(len(rows), PATCHES)
    occupied[objects.row, patch_of(objects.tile)] = 1
    counts = occupied.sum(1, keepdim=True)
    size = PATCHES if whole else min(PATCHES, int(counts.max()) + EMPTY_SAMPLE)
    kept = (occupied + torch.rand_like(occupied)).topk(size).indices
    weight = torch.where(occupied.gather(1, kept) > 0, 1.0, (PATCHES - counts) / (size - counts).clamp(min=1))
    return Sample(kept.to(device), weight.to(device))


class Guidance(nn.Module):
    def __init__(self, data: Approaches, width: int) -> None:
        super().__init__()
        self.data = data
        self.map_head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * 5))
        distances = data.distances.transpose(1, 2).float()
        steps = distances.amin(-1, keepdim=True)
        exits = (distances == steps).float()
        # Near tiles count for most, since they decide the turn.
        weight = (steps < FAR) * (0.15 + 0.85**steps)
        facts = torch.cat([exits / exits.sum(-1, keepdim=True), steps.log1p() - 2.5, weight], -1)
        self.facts = to_patches(facts.reshape(-1, HEIGHT, WIDTH, 6)).unflatten(-1, (4, 6))
        tiles = torch.arange(TILES)
        places = torch.stack([tiles % WIDTH, tiles // WIDTH], -1).float()
        self.apart = torch.cdist(places, places)
        self.to_patch = to_patches(self.apart.reshape(TILES, HEIGHT, WIDTH, 1)).amin(-1)

    def maze_loss(self, run: Pass, rows: Tensor, sample: Sample) -> Tensor:
        facts = self.facts[self.data.site[rows][:, None], sample.kept.cpu()].to(run.logits.device)
        guess = self.map_head(run.hidden[:, 1:]).unflatten(-1, (4, 5))
        # Written out, because log_softmax is slow over so short a last axis.
        scores = guess[..., :4]
        errors = scores.clamp(max=30).exp().sum(-1).log() - (facts[..., :4] * scores).sum(-1)
        errors = errors + (guess[..., 4] - facts[..., 4]).square()
        loss: Tensor = (errors * facts[..., 5]).sum() / facts[..., 5].sum()
        return loss

    def pacman_loss(self, run: Pass, rows: Tensor, sample: Sample) -> Tensor:
        objects = self.data.objects(rows)
        pacman = objects.where(objects.channel % BOARD_CHANNELS == PACMAN)
        target = torch.zeros(len(rows), PATCHES)
        target[pacman.row, patch_of(pacman.tile)] = 1
        share = run.attention[0][:, 0, :, 1:] @ sample.pick(target)[..., None]
        return -(share + 1e-6).log().mean()

    def shaping_loss(self, run: Pass, rows: Tensor, sample: Sample) -> Tensor:
        junction = self.data.junction[rows]
        objects = self.data.objects(rows)
        now = objects.where(objects.channel < BOARD_CHANNELS)
        draw = DRAW[now.channel] * (-self.apart[junction[now.row], now.tile] / 3).exp()
        prior = torch.zeros(len(rows), PATCHES).index_put_((now.row, patch_of(now.tile)), draw, accumulate=True)
        prior = sample.pick(prior + 0.1 * (-self.to_patch[junction] / 3).exp())
        # Matching logarithms orders the faint patches too, which a divergence would ignore.
        error = (run.rollout() / sample.weight + 1e-9).log() - prior.log()
        return (error - error.mean(1, keepdim=True)).square().mean()
