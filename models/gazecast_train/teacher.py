"""A small model of the player's turns, which labels made-up states for the transformer.

A few thousand turns are too few to train the transformer, but enough to fit this. It is gazecast's own, and not the
paper's. It is an ensemble of conditional logits. With f(e) the features of exit e (see `features.py`), j the junction,
and z = 1 for the player being modelled and 0 for anyone else, each member has

    utility(e) = w_shared·f + z (w_own·f + habit[j, e]) + v·SiLU(W [f; z] + b)
    P(e)       = softmax of utility over the open exits

A label is the members' mean P, with z = 1. They differ only in the random start of W and v, and each minimises

    −Σ weight × log P(exit taken) + λ_shared |w_shared|² + λ_own |w_own|² + λ_hidden (|W|² + |v|²) + λ_habit |habit|²

divided by the sum of the turns' weights. It assumes that turns are independent given their features, and that players
are much alike: λ_own is far larger than λ_shared, so the player departs from the others only on good evidence.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .board import EXITS, TILES
from .data import Approaches
from .features import exit_features

MEMBERS = 8
HIDDEN_UNITS = 24
#: The weight of another player's turn. The player's own have 1.
OTHERS_WEIGHT = 0.5

LAMBDA_SHARED = 0.1
LAMBDA_OWN = 3
LAMBDA_HIDDEN = 0.6
LAMBDA_HABIT = 2

LEARNING_RATE = 0.05
BATCH_TURNS = 512
#: Low enough to give a probability of 0.
CLOSED_EXIT_UTILITY = -1e4
LABELS_AT_ONCE = 4096


class Teacher(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        #: w_shared and w_own, along the last axis.
        self.w = nn.Parameter(torch.zeros(MEMBERS, features, 2))
        self.W = nn.Parameter(0.3 * torch.randn(MEMBERS, features + 1, HIDDEN_UNITS))
        self.b = nn.Parameter(torch.zeros(MEMBERS, 1, 1, HIDDEN_UNITS))
        #: The player's liking for each exit of each junction.
        self.habit = nn.Parameter(torch.zeros(MEMBERS, TILES, EXITS))
        self.v = nn.Parameter(0.1 * torch.randn(MEMBERS, HIDDEN_UNITS))

    def forward(self, f: Tensor, is_own: Tensor, junction: Tensor, open_exits: Tensor) -> Tensor:
        """[member, N, exit]: log P."""
        # The axes: m member, n approach, e exit, f feature, h hidden unit, k shared or own.
        z = is_own.float()[:, None].expand(-1, EXITS)
        shared, own = torch.einsum("nef,mfk->kmne", f, self.w)
        f_and_z = torch.cat([f, z[..., None]], -1)
        hidden = F.silu(torch.einsum("nef,mfh->mneh", f_and_z, self.W) + self.b)
        linear = shared + (own + self.habit[:, junction]) * z
        nonlinear = torch.einsum("mneh,mh->mne", hidden, self.v)
        utility = linear + nonlinear
        utility = utility.masked_fill(~open_exits, CLOSED_EXIT_UTILITY)
        return F.log_softmax(utility, -1)

    def penalty(self) -> Tensor:
        """The λ terms, summed over the members."""
        shared, own = self.w.square().sum((0, 1))
        hidden = self.W.square().sum() + self.v.square().sum()
        habit = self.habit.square().sum()
        penalty: Tensor = LAMBDA_SHARED * shared + LAMBDA_OWN * own + LAMBDA_HIDDEN * hidden + LAMBDA_HABIT * habit
        return penalty

    @staticmethod
    def fit(data: Approaches, rows: Tensor, steps: int = 400) -> Teacher:
        f = exit_features(data, rows)
        is_own = data.own[rows]
        junction = data.junction[rows]
        open_exits = data.open_exits(rows)
        exit_taken = data.exit[rows]
        weight = torch.where(is_own, 1.0, OTHERS_WEIGHT)

        teacher = Teacher(f.shape[-1])
        optimiser = torch.optim.Adam(teacher.parameters(), LEARNING_RATE)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, start_factor=1.0, end_factor=0.0, total_iters=steps)
        for _ in range(steps):
            # Turns are drawn by their weights, so a batch's plain mean estimates the weighted one.
            batch = torch.multinomial(weight, BATCH_TURNS, replacement=True)
            log_p = teacher(f[batch], is_own[batch], junction[batch], open_exits[batch])
            log_p_taken = log_p[:, torch.arange(BATCH_TURNS), exit_taken[batch]]
            # Members share no weights, so the sum of their losses fits each by itself.
            log_loss = -log_p_taken.mean(1).sum()
            loss = log_loss + teacher.penalty() / weight.sum()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        return teacher

    @torch.no_grad()
    def label(self, data: Approaches, rows: Tensor) -> Tensor:
        """[N, exit]: the probability that the player being modelled takes each."""
        labels = []
        for batch in rows.split(LABELS_AT_ONCE):
            is_own = torch.ones(len(batch))
            log_p = self(exit_features(data, batch), is_own, data.junction[batch], data.open_exits(batch))
            labels.append(log_p.exp().mean(0))
        return torch.cat(labels)
