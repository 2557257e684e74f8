"""Makes a training step several times cheaper, by running it on a sample of each state's patches.

Most patches are empty. Every occupied one is kept, and a few random empty ones stand for the rest. A kept patch's
weight w is how many it stands for:

    w = 1                                     if it is occupied
    w = empty patches / empty patches kept    if it is empty

Adding log w to a key's attention score multiplies its term of the softmax by w, as if it were there w times. That only
approximates the full softmax, so the end of a run uses every patch.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from .board import PATCHES, patch_of
from .data import Approaches

#: How many empty patches, at least, stand for all of them.
LEAST_EMPTY_KEPT = 12


@dataclass
class PatchSample:
    #: [N, kept]: the patches' numbers.
    kept: Tensor
    #: [N, kept]: w.
    weight: Tensor

    def attention_bias(self) -> Tensor:
        """[N, query, key]: log w, but 0 for CLS, and for a token's own key, which stands only for itself."""
        log_w = F.pad(self.weight.log(), (1, 0))
        is_another_token = 1 - torch.eye(log_w.shape[1], device=log_w.device)
        return log_w[:, None] * is_another_token

    def pick(self, by_patch: Tensor) -> Tensor:
        """From [N, patch] to [N, kept]."""
        return by_patch.to(self.kept.device).gather(1, self.kept)


def sample_patches(data: Approaches, rows: Tensor, keep_all: bool, device: torch.device) -> PatchSample:
    objects = data.objects(rows)
    occupied = torch.zeros(len(rows), PATCHES)
    occupied[objects.state, patch_of(objects.tile)] = 1
    occupied_count = occupied.sum(1, keepdim=True)

    # All states of a batch need as many tokens, so the fullest one sets the number.
    needed = int(occupied_count.max()) + LEAST_EMPTY_KEPT
    kept_count = PATCHES if keep_all else min(PATCHES, needed)
    # The noise is below 1, so it shuffles the empty patches and puts none ahead of an occupied one.
    priority = occupied + torch.rand_like(occupied)
    kept = priority.topk(kept_count).indices

    empty_count = PATCHES - occupied_count
    empty_kept_count = (kept_count - occupied_count).clamp(min=1)
    is_occupied = occupied.gather(1, kept) > 0
    weight = torch.where(is_occupied, 1.0, empty_count / empty_kept_count)
    return PatchSample(kept.to(device), weight.to(device))
