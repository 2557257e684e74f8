"""A small model of the player's turns that labels made-up states for the transformer.

It scores each exit from what lies that way, which a few thousand turns are enough to fit.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .data import TILES, Approaches
from .features import exit_features

MEMBERS = 8
HIDDEN = 24
#: Other players' turns count for this much.
OTHERS = 0.5


class Teacher(nn.Module):
    """An ensemble of logistic models, each with a small hidden layer and with weights for one player alone."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.linear = nn.Parameter(torch.zeros(MEMBERS, features, 2))
        self.hidden = nn.Parameter(0.3 * torch.randn(MEMBERS, features + 1, HIDDEN))
        self.bias = nn.Parameter(torch.zeros(MEMBERS, 1, 1, HIDDEN))
        #: The player's liking for each exit of each junction.
        self.habits = nn.Parameter(torch.zeros(MEMBERS, TILES, 4))
        self.out = nn.Parameter(0.1 * torch.randn(MEMBERS, HIDDEN))

    def forward(self, features: Tensor, own: Tensor, junction: Tensor, open_exits: Tensor) -> Tensor:
        """[member, N, 4] log-probabilities. `own` marks the approaches of the player being modelled."""
        flag = own.float()[:, None].expand(-1, 4)
        shared, private = torch.einsum("nef,mfk->kmne", features, self.linear)
        inputs = torch.cat([features, flag[..., None]], -1)
        hidden = F.silu(torch.einsum("nef,mfh->mneh", inputs, self.hidden) + self.bias)
        scores = shared + (private + self.habits[:, junction]) * flag + torch.einsum("mneh,mh->mne", hidden, self.out)
        return F.log_softmax(scores.masked_fill(~open_exits, -1e4), -1)

    @staticmethod
    def fit(data: Approaches, rows: Tensor, steps: int = 400) -> Teacher:
        features, own, open_exits = exit_features(data, rows), data.own[rows], data.open_exits(rows)
        teacher = Teacher(features.shape[-1])
        weight = torch.where(own, 1.0, OTHERS)
        optimiser = torch.optim.Adam(teacher.parameters(), 0.05)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, steps)
        for _ in range(steps):
            batch = torch.multinomial(weight, 512, replacement=True)
            scores = teacher(features[batch], own[batch], data.junction[rows[batch]], open_exits[batch])
            loss = -scores[:, torch.arange(len(batch)), data.exit[rows[batch]]].mean(1).sum()
            shared, private = teacher.linear.square().sum((0, 1))
            hidden = teacher.hidden.square().sum() + teacher.out.square().sum()
            penalty = 0.1 * shared + 3 * private + 0.6 * hidden + 2 * teacher.habits.square().sum()
            optimiser.zero_grad()
            (loss + penalty / weight.sum()).backward()
            optimiser.step()
            schedule.step()
        return teacher

    @torch.no_grad()
    def label(self, data: Approaches, rows: Tensor) -> Tensor:
        """[N, 4] probabilities of each exit, for the player being modelled."""
        parts = []
        for part in rows.split(4096):
            scores = self(exit_features(data, part), torch.ones(len(part)), data.junction[part], data.open_exits(part))
            parts.append(scores.exp().mean(0))
        return torch.cat(parts)
