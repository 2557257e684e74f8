"""The model card: what a model was trained on, how, and what it is good for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from torch import Tensor

from .data import PLAYED, REARRANGED, SIMULATED, Approaches
from .network import Shape

if TYPE_CHECKING:
    from .training import Plan

PAPER = "The paper's recipe: cross-entropy on the player's own turns, with AdamW. Nothing shaped its attention."
SMALL_DATA = """The small-data recipe. A teacher, fitted to the player's turns, labelled every state (so the targets are
model-labelled), and the network learned those labels. Two more losses taught layer 1 the maze and drew its
first head towards Pac-Man."""
SHAPING = """A further loss, of weight {}, pulled rollout towards Pac-Man and the objects near him. **This attention
is shaped, and is not the paper's emergent attention.**"""


def _literal(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_literal(str(cell)) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


@dataclass
class Score:
    data: str
    player: str
    turns: int
    right: float
    log_loss: float

    @staticmethod
    def of(data: str, player: str, chances: Tensor, exits: Tensor) -> Score:
        right, given = (chances.argmax(1) == exits).float(), chances.gather(1, exits[:, None])
        return Score(data, player, len(exits), right.mean().item(), -given.log().mean().item())

    def cells(self) -> list[object]:
        return [self.data, self.player, self.turns, f"{self.right:.1%}", f"{self.log_loss:.3f}"]


SCORE_COLUMNS = ["data", "model", "turns", "right", "log loss (nats)"]


@dataclass
class Card:
    plan: Plan
    shape: Shape
    samples: int
    hashes: dict[Path, str]
    data: Approaches
    live_form: str
    scores: list[Score]
    sha256: str

    def _files(self) -> Iterable[list[object]]:
        for index, path in enumerate([*self.plan.files, *self.plan.also]):
            games = self.data.game[(self.data.origin == PLAYED) & (self.data.file == index)]
            role = "the player" if index < len(self.plan.files) else "other play"
            yield [path.name, role, len(games.unique()), len(games), self.hashes[path][:12]]

    def text(self, name: str) -> str:
        plan, shape = self.plan, self.shape
        recipe = [PAPER] if plan.recipe == "paper" else [SMALL_DATA, SHAPING.format(plan.shaping) * (plan.shaping > 0)]
        origin = "from random weights"
        if plan.fine_tune:
            origin = (
                f"from {_literal(plan.start.name) if plan.start else 'the built-in model'}, whose card also applies"
            )
        rearranged, simulated = (int((self.data.origin == kind).sum()) for kind in (REARRANGED, SIMULATED))
        excluded = sum(self.data.excluded)
        parts = [
            f"# Model card: {_literal(name)}",
            f"A vision transformer that predicts a Pac-Man player's turn at the next junction: {shape.layers} layers,"
            f" {shape.heads} heads,\n{shape.width} wide, with an MLP of {shape.mlp}."
            f" It holds a condensed model, published in its {self.live_form} form.",
            f"SHA-256: `{self.sha256}`",
            "## Data",
            table(["file", "role", "games", "approaches", "SHA-256"], self._files()),
            f"{plan.held_back:.0%} of the player's games were held back. There were also {rearranged:,} states made by"
            f" mirroring real boards\nand moving things around them, and {simulated:,} from simulated play.",
            f"Another {excluded:,} junctions were in excluded spans, and were left out." if excluded else "",
            "## Recipe",
            *recipe,
            f"No gaze was used. It saw {self.samples:,} samples, starting {origin}, with seed {plan.encoder.seed}.",
            "## Scores",
            table(SCORE_COLUMNS, (score.cells() for score in self.scores)),
            "Only the training games were fitted. `gazecast eval` gives intervals, and the scores against gaze.",
            "## Limits",
            "- It models one player, in the maze of the first file. Other players and mazes need fine-tuning.\n"
            "- It sees two frames, and nothing of earlier play.\n"
            "- Rollout ranks patches. It is not a probability of looking; the daemon's forecast is.",
        ]
        return "\n\n".join(filter(None, parts)) + "\n"
