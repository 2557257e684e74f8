"""The two ways to train: what each step learns from, and with which optimiser.

With P the network's softmax over the four exits, and `progress` running from 0 to 1:

**Paper** follows Lin, Li and Yang (arXiv 2406.14100). It assumes months of play, and attention is left to emerge.

    loss = −log P(exit taken)

**SmallData** is for a day or a few. It assumes that the teacher, which was fitted to real turns, is right about made-up
states too. `guidance.py` has the last three terms.

    loss = KL(teacher ‖ P) + fade × maze + 0.1 fade × pacman + weight × shaping
    fade = max(0.1, 1 − 2 progress)
"""

from __future__ import annotations

from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import AdamW, Muon, Optimizer

from .data import PLAYED, Approaches
from .guidance import Guidance
from .network import Network
from .patch_sample import sample_patches


class Recipe(Protocol):
    #: How many states a step learns from.
    batch: int
    #: Whatever is trained, the network included.
    modules: nn.Module
    optimisers: list[Optimizer]

    def rate(self, progress: float) -> float:
        """The learning rate, as a share of its peak."""

    def loss(self, progress: float) -> tuple[Tensor, dict[str, float]]:
        """The loss on a fresh batch, and its terms before they were weighted."""


class Paper:
    """Cross-entropy on real turns and nothing else."""

    EPOCHS = 800
    batch = 768

    def __init__(self, network: Network, data: Approaches, turns: Tensor) -> None:
        self.network = network
        self.data = data
        self.turns = turns
        self.modules: nn.Module = network
        self.optimisers: list[Optimizer] = [AdamW(network.parameters(), lr=1e-4, weight_decay=1e-7)]

    def rate(self, progress: float) -> float:
        return 1.0

    def loss(self, progress: float) -> tuple[Tensor, dict[str, float]]:
        shuffled = torch.randperm(len(self.turns))
        rows = self.turns[shuffled[: self.batch]]
        states = self.data.states(rows).to(self.network.device)
        exit_taken = self.data.exit[rows].to(self.network.device)
        loss = F.cross_entropy(self.network(states).logits, exit_taken)
        return loss, {"turns": loss.item()}


class SmallData:
    """A teacher's labels on made-up states, with the maze taught directly."""

    SAMPLES = 2_500_000
    PEAK_RATE = 0.007
    SHAPING_WEIGHT = 0.02
    #: From this progress on, a step sees every patch, as serving does.
    ALL_PATCHES_FROM = 0.97
    #: How much of the range from the emptiest state to the fullest one batch spans, at most.
    WINDOW_SHARE = 0.3
    batch = 64

    def __init__(
        self, network: Network, data: Approaches, rows: Tensor, labels: Tensor, shaping_weight: float, peak_rate: float
    ) -> None:
        """`labels` has the teacher's probabilities for every row of `data`."""
        self.network = network
        self.data = data
        self.labels = labels
        self.shaping_weight = shaping_weight
        self.guidance = Guidance(data, network.shape.width).to(network.device)
        self.modules: nn.Module = nn.ModuleList([network, self.guidance])

        # Play in other mazes has taught the teacher. The network learns the first maze alone.
        is_in_first_maze = data.maze[rows] == data.maze[0]
        is_made_up = data.origin[rows] != PLAYED
        rows = rows[is_in_first_maze | is_made_up]
        emptiest_first = data.object_counts(rows).argsort(stable=True)
        self.rows = rows[emptiest_first]

        # Muon is made for the matrices inside the layers, and AdamW takes everything else.
        matrices = [weight for weight in network.layers.parameters() if weight.ndim == 2]
        matrix_ids = {id(matrix) for matrix in matrices}
        others = [weight for weight in self.modules.parameters() if id(weight) not in matrix_ids]
        self.optimisers: list[Optimizer] = [
            Muon(matrices, peak_rate, weight_decay=0.01, adjust_lr_fn="match_rms_adamw"),
            AdamW(others, peak_rate, betas=(0.9, 0.98), weight_decay=0.0),
        ]

    def rate(self, progress: float) -> float:
        """It rises over about the first 1% of the run, and falls over about the last 70%."""
        warm_up = 0.05 + progress / 0.01
        cool_down = 0.01 + (1 - progress) / 0.7
        return min(warm_up, 1.0, cool_down)

    def _draw_batch(self) -> Tensor:
        """States with about as many objects, since the fullest sets how many tokens they all have.

        The window lies on a circle that runs from the emptiest state (0) to the fullest (1) and back (2). So states at
        the two ends are drawn as often as any other.
        """
        window_start = 2 * torch.rand(1)
        on_circle = (window_start + self.WINDOW_SHARE * torch.rand(self.batch)) % 2
        quantile = 1 - (1 - on_circle).abs()
        rank = (quantile * (len(self.rows) - 1)).long()
        return self.rows[rank]

    def loss(self, progress: float) -> tuple[Tensor, dict[str, float]]:
        device = self.network.device
        rows = self._draw_batch()
        sample = sample_patches(self.data, rows, keep_all=progress >= self.ALL_PATCHES_FROM, device=device)
        states = self.data.states(rows).to(device)
        run = self.network(states, sample.kept, sample.attention_bias())

        log_p = run.logits.log_softmax(-1)
        terms = {"turns": F.kl_div(log_p, self.labels[rows].to(device), reduction="batchmean")}
        # A network of one layer works out no patch's token, and these two losses need them.
        if self.network.shape.layers > 1:
            terms["maze"] = self.guidance.maze_loss(run, rows, sample)
            terms["pacman"] = self.guidance.pacman_loss(run, rows, sample)
        if self.shaping_weight:
            terms["shaping"] = self.guidance.shaping_loss(run, rows, sample)

        # The guidance fades, leaving the network's capacity to the turns.
        fade = max(0.1, 1 - 2 * progress)
        weights = {"turns": 1.0, "maze": fade, "pacman": 0.1 * fade, "shaping": self.shaping_weight}
        weighted = [weights[name] * term for name, term in terms.items()]
        loss = torch.stack(weighted).sum()
        return loss, {name: term.item() for name, term in terms.items()}
