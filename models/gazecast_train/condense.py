"""Distils a network's attention into the condensed model: a value for each kind of object, and maps of one maze.

The model gives an object of kind j, in patch P, a weight while Pac-Man approaches junction J. It has two forms:

    added:  weight = V[j] + M[J, j, P]
    gain:   weight = V[j] × M[J, P]

The added form is that of Lin, Li and Yang (arXiv 2406.14100). V is the kind's mean attention from CLS in layer 1, and M
its mean attention in the last layer. The gain form is a least-squares fit of log rollout = log V + log M.

Both assume that the objects in a patch share its attention equally, and that an object's weight does not depend on what
else is on the board. Many entries are seen seldom or never, so each mean is shrunk towards a prior:

    mean = (Σ values + k × prior) / (count + k)

The daemon publishes the form that ranks the occupied tiles more as rollout does.
"""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass, fields

import numpy as np
import torch
from scipy.stats import spearmanr
from torch import Tensor

from .board import BOARD_CHANNELS, PATCHES, TILES, WIDTH, patch_of
from .data import Approaches
from .network import STATES_AT_ONCE, Network

#: Every channel of a frame but wall, which is the first.
KINDS = BOARD_CHANNELS - 1
#: How many states are enough to distil from.
STATES = 30_000
#: How many of them the two forms are compared on.
COMPARED_STATES = 1000
GAIN_FIT_ROUNDS = 10
#: A k so small that the prior matters only where there is no value at all.
WEAK_PRIOR = 0.01
#: A map is stored as bytes, with b standing for 2^(−b/12).
LEVELS_PER_HALVING = 12


@dataclass
class ObjectAttention:
    """The objects of some states, with their shares of their patches' attention. Each tensor has an entry for each."""

    #: Its state's row in the dataset.
    row: Tensor
    junction: Tensor
    kind: Tensor
    tile: Tensor
    first_layer: Tensor
    last_layer: Tensor
    rollout: Tensor

    @staticmethod
    @torch.no_grad()
    def measure(network: Network, data: Approaches, rows: Tensor) -> ObjectAttention:
        batches = [ObjectAttention._of_batch(network, data, batch) for batch in rows.split(STATES_AT_ONCE)]
        joined = {}
        for field in fields(ObjectAttention):
            joined[field.name] = torch.cat([getattr(batch, field.name) for batch in batches])
        return ObjectAttention(**joined)

    @staticmethod
    def _of_batch(network: Network, data: Approaches, rows: Tensor) -> ObjectAttention:
        run = network(data.states(rows).to(network.device))
        objects = data.objects(rows).in_present_frame()
        patch_in_batch = objects.state * PATCHES + patch_of(objects.tile)
        objects_in_same_patch = patch_in_batch.bincount()[patch_in_batch]

        def share_of(by_patch: Tensor) -> Tensor:
            return by_patch.cpu().ravel()[patch_in_batch] / objects_in_same_patch

        return ObjectAttention(
            row=rows[objects.state],
            junction=data.junction[rows][objects.state],
            kind=objects.channel - 1,
            tile=objects.tile,
            first_layer=share_of(run.cls_attention(0)),
            last_layer=share_of(run.cls_attention(-1)),
            rollout=share_of(run.rollout()),
        )


@dataclass
class Form:
    V: Tensor
    #: Flat, in the order of its indices.
    M: Tensor

    def stored(self) -> dict[str, object]:
        levels = -LEVELS_PER_HALVING * self.M.log2()
        as_bytes = levels.round().clamp(0, 255).to(torch.uint8).numpy().tobytes()
        # The daemon refuses a value that is not positive and finite.
        values = self.V.clamp(2e-9, 5e8)
        return {"values": values.tolist(), "maps": base64.b64encode(as_bytes).decode()}


class Condensed:
    """Both forms, fitted to the attention that was seen."""

    def __init__(self, seen: ObjectAttention, maze_rows: list[str]) -> None:
        self.maze_rows = maze_rows
        self.junctions = seen.junction.unique()

        # Each object's entry in a flat M[J, P], and in a flat M[J, j, P].
        J = torch.searchsorted(self.junctions, seen.junction)
        j = seen.kind
        P = patch_of(seen.tile)
        JP = J * PATCHES + P
        JjP = (J * KINDS + j) * PATCHES + P

        self.added = _fit_added(seen, JP, JjP, len(self.junctions))
        self.gain = _fit_gain(seen, JP, len(self.junctions))
        added_agreement = _agreement_with_rollout(self.added.V[j] + self.added.M[JjP], seen)
        gain_agreement = _agreement_with_rollout(self.gain.V[j] * self.gain.M[JP], seen)
        #: The form that the daemon publishes.
        self.live = "gain" if gain_agreement > added_agreement else "added"

    def stored(self) -> str:
        """The `gazecast.condensed` entry of `docs/model-file.md`."""
        return json.dumps(
            {
                "maze": self.maze_rows,
                "junctions": [[tile % WIDTH, tile // WIDTH] for tile in self.junctions.tolist()],
                "live": self.live,
                "added": self.added.stored(),
                "gain": self.gain.stored(),
            }
        )


def _shrunk_means(values: Tensor, group: Tensor, prior: Tensor, k: float = WEAK_PRIOR) -> Tensor:
    """The mean of each group's values. `prior` has an entry for each group."""
    sums = group.bincount(values.double(), minlength=len(prior))
    counts = group.bincount(minlength=len(prior))
    return (sums + k * prior) / (counts + k)


def _fit_added(seen: ObjectAttention, JP: Tensor, JjP: Tensor, junctions: int) -> Form:
    V = _shrunk_means(seen.first_layer, seen.kind, prior=seen.first_layer.mean().expand(KINDS))
    # A kind that is seldom seen somewhere borrows from the other kinds there.
    typical = seen.last_layer.median().expand(junctions * PATCHES)
    of_any_kind = _shrunk_means(seen.last_layer, JP, prior=typical)
    for_each_kind = of_any_kind.view(junctions, 1, PATCHES).expand(-1, KINDS, -1)
    M = _shrunk_means(seen.last_layer, JjP, prior=for_each_kind.ravel(), k=1.0)
    return Form(V, M)


def _fit_gain(seen: ObjectAttention, JP: Tensor, junctions: int) -> Form:
    """Alternating least squares: with either table fixed, the best other one is the mean of what is left."""
    log_rollout = seen.rollout.clamp(min=1e-12).log()
    typical = log_rollout.median().expand(junctions * PATCHES)
    log_V = torch.zeros(KINDS)
    for _ in range(GAIN_FIT_ROUNDS):
        log_M = _shrunk_means(log_rollout - log_V[seen.kind], JP, prior=typical)
        log_V = _shrunk_means(log_rollout - log_M[JP], seen.kind, prior=torch.zeros(KINDS))
    # A stored map cannot pass 1. The daemon scales the weights to sum to 1, so a common factor changes nothing.
    log_M = log_M - log_M.max()
    return Form(log_V.exp(), log_M.exp())


def _agreement_with_rollout(weight: Tensor, seen: ObjectAttention) -> float:
    """The median over states of Spearman's correlation between the objects' weights and rollout, on occupied tiles."""
    correlations = []
    for row in seen.row.unique()[:COMPARED_STATES]:
        is_in_state = seen.row == row
        tile = seen.tile[is_in_state]
        occupied = tile.unique()
        weight_by_tile = tile.bincount(weight[is_in_state], TILES)[occupied]
        rollout_by_tile = tile.bincount(seen.rollout[is_in_state], TILES)[occupied]
        # A constant has no correlation.
        if len(weight_by_tile.unique()) > 1 and len(rollout_by_tile.unique()) > 1:
            correlations.append(spearmanr(weight_by_tile, rollout_by_tile).statistic)
    return float(np.median(correlations))


def distil(network: Network, data: Approaches, rows: Tensor, states: int = STATES) -> Condensed:
    """The condensed model of the dataset's first maze, from up to `states` of `rows`."""
    in_first_maze = rows[data.maze[rows] == 0]
    shuffled = in_first_maze[torch.randperm(len(in_first_maze))]
    seen = ObjectAttention.measure(network, data, shuffled[:states])
    maze_rows = [bytes(cells).decode() for cells in data.cells[0]]
    return Condensed(seen, maze_rows)
