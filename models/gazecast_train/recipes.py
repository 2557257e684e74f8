"""The ways to train: what each step learns from, and with which optimiser."""

from __future__ import annotations

from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import AdamW, Muon, Optimizer

from .data import PLAYED, Approaches
from .guidance import Guidance, sample_patches
from .network import Network


class Recipe(Protocol):
    batch: int
    #: Whatever is trained, the network included.
    modules: nn.Module
    optimisers: list[Optimizer]

    def rate(self, progress: float) -> float:
        """The learning rate, as a share of its peak."""

    def loss(self, progress: float) -> tuple[Tensor, dict[str, float]]:
        """The loss on a fresh batch, and its parts."""


class Paper:
    """Cross-entropy on the player's own turns and nothing else. It needs months of play."""

    EPOCHS = 800
    batch = 768

    def __init__(self, network: Network, data: Approaches, turns: Tensor) -> None:
        self.modules: nn.Module = network
        self.data, self.turns = data, turns
        self.device = network.positions.device
        self.optimisers: list[Optimizer] = [AdamW(network.parameters(), 1e-4, weight_decay=1e-7)]

    def rate(self, progress: float) -> float:
        return 1.0

    def loss(self, progress: float) -> tuple[Tensor, dict[str, float]]:
        rows = self.turns[torch.randperm(len(self.turns))[: self.batch]]
        logits = self.modules(self.data.states(rows).to(self.device)).logits
        loss = F.cross_entropy(logits, self.data.exit[rows].to(self.device))
        return loss, {"turns": loss.item()}


class SmallData:
    """A teacher's labels on made-up states, with the maze taught directly."""

    SAMPLES = 2_500_000
    RATE = 0.007
    SHAPING = 0.02
    batch = 64
    #: The last part of a run sees every patch, as serving does.
    WHOLE_FROM = 0.97

    def __init__(
        self, network: Network, data: Approaches, rows: Tensor, labels: Tensor, shaping: float, rate: float
    ) -> None:
        self.network, self.data, self.labels, self.shaping = network, data, labels, shaping
        self.device = network.positions.device
        self.guidance = Guidance(data, network.shape.width).to(self.device)
        self.modules: nn.Module = nn.ModuleList([network, self.guidance])
        # Batches hold states with about as many objects, so that few tokens are padding.
        own_maze = data.maze[rows] == data.maze[0]
        rows = rows[own_maze | (data.origin[rows] != PLAYED)]
        self.rows = rows[data.counts(rows).argsort(stable=True)]
        matrices = [weight for weight in network.layers.parameters() if weight.ndim == 2]
        others = [weight for weight in self.modules.parameters() if all(weight is not matrix for matrix in matrices)]
        self.optimisers: list[Optimizer] = [
            Muon(matrices, rate, weight_decay=0.01, adjust_lr_fn="match_rms_adamw"),
            AdamW(others, rate, betas=(0.9, 0.98), weight_decay=0.0),
        ]

    def rate(self, progress: float) -> float:
        return min(0.05 + progress / 0.01, 1.0, 0.01 + (1 - progress) / 0.7)

    def loss(self, progress: float) -> tuple[Tensor, dict[str, float]]:
        places = 1 - (1 - (2 * torch.rand(1) + 0.3 * torch.rand(self.batch)) % 2).abs()
        rows = self.rows[(places * (len(self.rows) - 1)).long()]
        sample = sample_patches(self.data, rows, progress >= self.WHOLE_FROM, self.device)
        run = self.network(self.data.states(rows).to(self.device), sample.kept, sample.bias())
        labels = self.labels[rows].to(self.device)
        # The scaffolding fades, leaving the network's capacity to the turns.
        fade = max(0.1, 1 - 2 * progress)
        terms = {"turns": (1.0, F.kl_div(run.logits.log_softmax(-1), labels, reduction="batchmean"))}
        if self.network.shape.layers > 1:
            terms["maze"] = (fade, self.guidance.maze_loss(run, rows, sample))
            terms["pacman"] = (0.1 * fade, self.guidance.pacman_loss(run, rows, sample))
        if self.shaping:
            terms["shaping"] = (self.shaping, self.guidance.shaping_loss(run, rows, sample))
        loss = torch.stack([weight * term for weight, term in terms.values()]).sum()
        return loss, {name: term.item() for name, (_, term) in terms.items()}
