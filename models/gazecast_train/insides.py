"""The analyses by Lin, Li and Yang (arXiv 2406.14100) of how a two-layer network makes its attention.

The symbols are those of `network.py`. Ā₁ and Ā₂ are the two layers' attention, averaged over heads.

**The rollout's terms.** (Ā₂ + I)(Ā₁ + I) = Ā₁ + Ā₂ + Ā₂Ā₁ + I, and I adds nothing to a patch in the CLS row.

**Layer 1 as a sum.** CLS enters layer 1 the same in every state, so its score for a patch depends on that patch alone:

    score(patch) ≈ its score in the empty maze + Σ weight[channel] over the objects in it

The weights are fitted by least squares, for each head. The sum is not exact, because the layer norm is not linear.

**Targeted attention removal** asks what layer 2 needs tokens to have learned from each other. In layer 1, each token i
keeps its own query, key and value, but sees every other token j as it is in an altered state (′):

    score[i, j] = Qᵢ·K′ⱼ / √d, with value V′ⱼ    for j ≠ i
    score[i, i] = Qᵢ·Kᵢ / √d,  with value Vᵢ

If Ā₂ still correlates with the normal run's, then what was altered did not matter to it.

**Object maps** add one object to a real state, on each corridor tile in turn, and read Ā₂ on its patch.

All of them assume that their approaches are in the dataset's first maze.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from .board import BOARD_CHANNELS, CHANNELS, PATCHES, TILES, patch_of
from .data import Approaches, Objects
from .network import CLS, PATCH_TOKENS, STATES_AT_ONCE, Network
from .paths import CORRIDOR

TERMS = ["layer 1", "layer 2", "product"]
#: What the other tokens show, in each altered state.
REMOVALS = ["no objects", "only Pac-Man", "Pac-Man at a random junction", "Pac-Man from another side"]


def rollout_terms(network: Network, states: Tensor) -> Tensor:
    """[N, term, patch]: the CLS rows of Ā₁, Ā₂ and Ā₂Ā₁, whose sum is the rollout before it is scaled."""
    attention = network(states).attention
    A1 = attention[0].mean(1)
    A2 = attention[1].mean(1)
    product = A2 @ A1
    cls_rows = torch.stack([A1[:, CLS], A2[:, CLS], product[:, CLS]], 1)
    return cls_rows[..., PATCH_TOKENS]


def _cls_scores(network: Network, states: Tensor) -> Tensor:
    """[N, head, patch]: layer 1's Q Kᵀ / √d for the CLS query."""
    scaled_Q, K, _ = network.layer(0).project(network.tokens(states), queries=1)
    scores = scaled_Q @ K.mT
    return scores[:, :, CLS, PATCH_TOKENS]


@dataclass
class FirstLayer:
    """Layer 1's CLS scores, as the empty maze's plus a weight for each object in the patch."""

    #: [head, patch]
    empty_maze: Tensor
    #: [head, channel]. NaN for an object that never occurs.
    weights: Tensor
    #: [head]: the share of the scores' variance, over patches with objects, that the sum explains.
    variance_explained: Tensor

    @staticmethod
    def fit(network: Network, data: Approaches, rows: Tensor) -> FirstLayer:
        empty_maze = _cls_scores(network, data.empty[:1])[0]
        batches = [_cls_scores(network, data.states(batch)) for batch in rows.split(STATES_AT_ONCE)]
        all_scores = torch.cat(batches).transpose(1, 2)

        objects = data.objects(rows)
        all_counts = torch.zeros(len(rows), PATCHES, CHANNELS)
        entries = (objects.state, patch_of(objects.tile), objects.channel)
        all_counts.index_put_(entries, torch.tensor(1.0), accumulate=True)

        # The regression has a row for each occupied patch: change [row, head] ≈ counts [row, channel] @ weights.
        is_occupied = all_counts.any(-1)
        counts = all_counts[is_occupied].double()
        change = (all_scores - empty_maze.T)[is_occupied].double()
        weights = counts.pinverse(1e-6) @ change
        residual = change - counts @ weights
        variance_explained = 1 - residual.var(0) / all_scores[is_occupied].var(0)

        never_occurs = ~counts.any(0)
        weights = weights.masked_fill(never_occurs[:, None], torch.nan)
        # Food lies still, so only the sum of its two frames' weights is known. An object's weight is that sum.
        over_both_frames = weights.view(2, BOARD_CHANNELS, -1).sum(0)
        return FirstLayer(empty_maze, over_both_frames.T, variance_explained)


def _only_pacman(data: Approaches, rows: Tensor) -> Tensor:
    states = data.empty_states(rows)
    data.objects(rows).pacman_in_both_frames().draw_on(states)
    return states


def _second_layer_attention(network: Network, states: Tensor, altered: Tensor) -> Tensor:
    """[N, patch]: the CLS row of Ā₂, when each token of layer 1 sees the others as they are in `altered`."""
    first_layer = network.layer(0)
    x = network.tokens(states)
    scaled_Q, K, V = first_layer.project(x)
    _, altered_K, altered_V = first_layer.project(network.tokens(altered))

    scores_of_others = scaled_Q @ altered_K.mT
    score_of_self = (scaled_Q * K).sum(-1)
    scores = scores_of_others.diagonal_scatter(score_of_self, dim1=-2, dim2=-1)
    A = scores.softmax(-1)

    # A V′ gives each token its own altered value too. The second term swaps that for its true one.
    attention_to_self = A.diagonal(dim1=-2, dim2=-1)[..., None]
    AV = A @ altered_V + attention_to_self * (V - altered_V)
    x = first_layer.update(x, AV)

    _, second_A = network.layer(1).forward(x, queries=1)
    return second_A.mean(1)[:, CLS, PATCH_TOKENS]


def _draw_from(pool: Tensor, is_allowed: Tensor) -> Tensor:
    """[N]: a random one of `pool` for each row of `is_allowed` [N, pool]. The rows share one random order."""
    priority = 1 + torch.rand(len(pool))
    return pool[(is_allowed * priority).argmax(1)]


def _pearson(a: Tensor, b: Tensor) -> Tensor:
    """Along the last axis."""
    centred_a = a - a.mean(-1, keepdim=True)
    centred_b = b - b.mean(-1, keepdim=True)
    return torch.cosine_similarity(centred_a, centred_b, -1)


def attention_removal(network: Network, data: Approaches, rows: Tensor) -> Tensor:
    """[N, removal]: Pearson's correlation of layer 2's attention with the normal run's, in the order of `REMOVALS`.

    The last is NaN where the dataset has no approach to that junction from another side.
    """
    pool = torch.where(data.maze == 0)[0]
    is_elsewhere = data.junction[pool] != data.junction[rows, None]
    has_other_heading = data.heading[pool] != data.heading[rows, None]
    is_other_side = ~is_elsewhere & has_other_heading
    alterations = [
        data.empty_states(rows),
        _only_pacman(data, rows),
        _only_pacman(data, _draw_from(pool, is_elsewhere)),
        _only_pacman(data, _draw_from(pool, is_other_side)),
    ]

    states = data.states(rows)
    normal = _second_layer_attention(network, states, altered=states)
    after_removal = [_second_layer_attention(network, states, altered) for altered in alterations]
    correlations = _pearson(torch.stack(after_removal, 1), normal[:, None])
    has_other_side = is_other_side.any(1)
    correlations[~has_other_side, -1] = torch.nan
    return correlations


def object_maps(network: Network, data: Approaches, row: Tensor, channels: Tensor) -> Tensor:
    """[channel, tile]: Ā₂ on one more object, placed in the state of approach `row`. It is NaN off the corridors."""
    is_corridor = torch.from_numpy(data.cells[0].ravel() == CORRIDOR)
    corridors = torch.where(is_corridor)[0]
    maps = torch.full((len(channels), TILES), torch.nan)
    for index, channel in enumerate(channels):
        for tiles in corridors.split(STATES_AT_ONCE):
            # Each copy of the state gets the object on another tile, lying still over both frames.
            states = data.states(row.expand(len(tiles)))
            copy = torch.arange(len(tiles))
            Objects(copy, tiles, channel).draw_on(states)
            Objects(copy, tiles, channel + BOARD_CHANNELS).draw_on(states)
            A2 = network(states).attention[1].mean(1)
            by_patch = A2[:, CLS, PATCH_TOKENS]
            maps[index, tiles] = by_patch[copy, patch_of(tiles)]
    return maps
