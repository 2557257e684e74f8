"""The paper's analyses of how the network makes its attention."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from .data import BOARD_CHANNELS, CHANNELS, PACMAN, TILES, Approaches, patch_of
from .network import Network

TERMS = ["layer 1", "layer 2", "product"]
REMOVALS = ["no objects", "only Pac-Man", "Pac-Man at a random junction", "Pac-Man from another side"]


def rollout_terms(network: Network, states: Tensor) -> Tensor:
    """[N, term, patch]: the CLS rows of A₁, A₂ and A₂A₁, whose sum is the rollout."""
    first, second = (layer.mean(1) for layer in network(states).attention)
    return torch.stack([first[:, 0], second[:, 0], (second @ first)[:, 0]], 1)[..., 1:]


def _cls_logits(network: Network, states: Tensor) -> Tensor:
    """[N, head, patch]: layer 1's scores for the CLS query."""
    query, key, _ = network.layer(0).project(network.tokens(states), 1)
    return (query @ key.transpose(-1, -2))[:, :, 0, 1:]


@dataclass
class FirstLayer:
    """Layer 1's CLS logits, as the empty maze's plus a weight for each object in the patch."""

    #: [head, patch]
    maze: Tensor
    #: [head, channel]. NaN for an object that never occurs.
    weights: Tensor
    #: [head]: the share of the logits' variance, over patches with objects, that the split explains.
    explained: Tensor

    @staticmethod
    def of(network: Network, data: Approaches, rows: Tensor) -> FirstLayer:
        maze = _cls_logits(network, data.empty[:1])[0]
        logits = torch.cat([_cls_logits(network, data.states(part)) for part in rows.split(64)]).transpose(1, 2)
        objects = data.objects(rows)
        counts = torch.zeros(*logits.shape[:2], CHANNELS)
        counts.index_put_((objects.row, patch_of(objects.tile), objects.channel), torch.tensor(1.0), accumulate=True)
        occupied = counts.any(-1)
        counts, change = counts[occupied].double(), (logits - maze.T)[occupied].double()
        # Food lies still, so only the sum of its two frames' weights is known. An object's weight is that sum.
        weights = counts.pinverse(1e-6) @ change
        explained = 1 - (change - counts @ weights).var(0) / logits[occupied].var(0)
        weights = weights.masked_fill(~counts.any(0)[:, None], torch.nan)
        return FirstLayer(maze, weights.view(2, BOARD_CHANNELS, -1).sum(0).T, explained)


def _only_pacman(data: Approaches, rows: Tensor) -> Tensor:
    states, objects = data.empty[data.maze[rows]], data.objects(rows)
    pacman = objects.where(objects.channel % BOARD_CHANNELS == PACMAN)
    states.view(len(rows), TILES, CHANNELS)[pacman.row, pacman.tile, pacman.channel] = 1
    return states


def _attention_amid(network: Network, states: Tensor, altered: Tensor) -> Tensor:
    """Layer 2's attention when each token of layer 1 keeps its own key and value, and sees the others' altered."""
    layer, tokens = network.layer(0), network.tokens(states)
    query, key, value = layer.project(tokens)
    _, other_key, other_value = layer.project(network.tokens(altered))
    scores = (query @ other_key.transpose(-1, -2)).diagonal_scatter((query * key).sum(-1), 0, -2, -1)
    attention = scores.softmax(-1)
    mixed = attention @ other_value + attention.diagonal(0, -2, -1)[..., None] * (value - other_value)
    second: Tensor = network.layer(1)(layer.finish(tokens, mixed), 1)[1]
    return second.mean(1)[:, 0, 1:]


def attention_removal(network: Network, data: Approaches, rows: Tensor) -> Tensor:
    """[N, removal]: Pearson's correlation of layer 2's attention with the normal run's.

    It is NaN where the dataset has no approach from another side.
    """
    pool = torch.where(data.maze == 0)[0]
    elsewhere = data.junction[pool] != data.junction[rows, None]
    other_side = ~elsewhere & (data.heading[pool] != data.heading[rows, None])
    moved = [pool[(allowed * (1 + torch.rand(len(pool)))).argmax(1)] for allowed in (elsewhere, other_side)]
    states = data.states(rows)
    normal = _attention_amid(network, states, states)
    alterations = [data.empty[data.maze[rows]], *(_only_pacman(data, source) for source in (rows, *moved))]
    maps = torch.stack([_attention_amid(network, states, altered) for altered in alterations], 1)
    centred = [values - values.mean(-1, keepdim=True) for values in (maps, normal[:, None])]
    correlations = torch.cosine_similarity(centred[0], centred[1], -1)
    correlations[~other_side.any(1), -1] = torch.nan
    return correlations


def object_maps(network: Network, data: Approaches, row: Tensor, channels: list[int]) -> Tensor:
    """[channel, tile]: layer 2's attention on one more object, placed on each corridor tile of an approach in turn."""
    tiles = torch.where(torch.from_numpy(data.cells[0].ravel() == ord(".")))[0]
    maps = torch.full((len(channels), TILES), torch.nan)
    for found, channel in zip(maps, channels, strict=True):
        for part in tiles.split(64):
            states, each = data.states(row.expand(len(part))), torch.arange(len(part))
            for frame in (0, BOARD_CHANNELS):
                states.view(len(part), TILES, CHANNELS)[each, part, frame + channel] = 1
            found[part] = network(states).attention[1].mean(1)[each, 0, 1 + patch_of(part)]
    return maps
