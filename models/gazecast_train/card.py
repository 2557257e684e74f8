"""The model card: what a model was trained on, how, and what it is good for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from .data import PLAYED, REARRANGED, SIMULATED, Approaches
from .network import Shape
from .plan import Plan

PAPER = "The paper's recipe: cross-entropy on the player's own turns, with AdamW. Nothing shaped its attention."
SMALL_DATA = """The small-data recipe. A teacher, fitted to the player's turns, labelled every state (so the targets are
model-labelled), and the network learned those labels. Two more losses taught layer 1 the maze and drew its
first head towards Pac-Man."""
SHAPING = """A further loss, of weight {}, pulled rollout towards Pac-Man and the objects near him. **This attention
is shaped, and is not the paper's emergent attention.**"""
LIMITS = """- It models one player, in the maze of the first file. Other players and mazes need fine-tuning.
- It sees two frames, and nothing of earlier play.
- Rollout ranks patches. It is not a probability of looking; the daemon's forecast is."""

OF_CHOICE = "These are the scores of `choice`, from the board alone, and not of `intent`."
BEFORE_AND_AFTER = """Before and after fine-tuning are scored on the same turns. Judge by games that neither model
was trained on: the model that it started from may have seen some of these."""

SCORE_COLUMNS = ["data", "model", "turns", "right", "log loss (nats)"]
MARKDOWN_SIGN = re.compile(r"[\\`*_\[\]<>|&~$]")


def _literal(text: str) -> str:
    """Text that Markdown shows as it is."""
    on_one_line = " ".join(text.split())
    return MARKDOWN_SIGN.sub(r"\\\g<0>", on_one_line)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header)]
    for row in rows:
        lines.append([_literal(str(cell)) for cell in row])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


@dataclass
class Score:
    """How well one model predicts one set of turns."""

    data: str
    model: str
    turns: int
    #: The share of turns in which the likeliest exit was the one taken.
    accuracy: float
    #: The mean of −ln P(exit taken).
    log_loss_nats: float

    @staticmethod
    def of(data: str, model: str, probabilities: Tensor, exit_taken: Tensor) -> Score:
        is_right = probabilities.argmax(1) == exit_taken
        p_taken = probabilities.gather(1, exit_taken[:, None])
        accuracy = is_right.float().mean().item()
        log_loss_nats = -p_taken.log().mean().item()
        return Score(data, model, len(exit_taken), accuracy, log_loss_nats)

    def cells(self) -> list[object]:
        return [self.data, self.model, self.turns, f"{self.accuracy:.1%}", f"{self.log_loss_nats:.3f}"]


@dataclass
class Card:
    plan: Plan
    shape: Shape
    samples: int
    #: The SHA-256 of each input file.
    hashes: dict[Path, str]
    data: Approaches
    #: The form of the condensed model that the daemon publishes.
    live_form: str
    scores: list[Score]
    #: That of the model file.
    sha256: str

    def text(self, name: str) -> str:
        shape = self.shape
        paragraphs = [
            f"# Model card: {_literal(name)}",
            f"A vision transformer that predicts a Pac-Man player's turn at the next junction: {shape.layers} layers,"
            f" {shape.heads} heads,\n{shape.width} wide, with an MLP of {shape.mlp}."
            f" It holds a condensed model, published in its {self.live_form} form.",
            f"SHA-256: `{self.sha256}`",
            "## Data",
            self._files_table(),
            *self._data_paragraphs(),
            "## Recipe",
            *self._recipe_paragraphs(),
            "## Scores",
            self.scores_text(),
            "Only the training games were fitted. `gazecast eval` gives intervals, and scores `intent` and gaze.",
            "## Limits",
            LIMITS,
        ]
        return "\n\n".join(paragraphs) + "\n"

    def scores_text(self) -> str:
        paragraphs = [OF_CHOICE, table(SCORE_COLUMNS, [score.cells() for score in self.scores])]
        if self.plan.fine_tune:
            paragraphs.append(BEFORE_AND_AFTER)
        return "\n\n".join(paragraphs)

    def _files_table(self) -> str:
        rows = []
        for index, path in enumerate([*self.plan.files, *self.plan.also]):
            role = "the player" if index < len(self.plan.files) else "other play"
            was_played_here = (self.data.origin == PLAYED) & (self.data.file == index)
            approaches = int(was_played_here.sum())
            games = len(self.data.game[was_played_here].unique())
            rows.append([path.name, role, games, approaches, self.hashes[path][:12]])
        return table(["file", "role", "games", "approaches", "SHA-256"], rows)

    def _data_paragraphs(self) -> list[str]:
        rearranged = int((self.data.origin == REARRANGED).sum())
        simulated = int((self.data.origin == SIMULATED).sum())
        paragraphs = [
            f"{self.plan.held_back:.0%} of the player's games were held back. There were also {rearranged:,} states"
            f" made by mirroring real boards\nand moving things around them, and {simulated:,} from simulated play."
        ]
        excluded = sum(self.data.excluded)
        if excluded:
            paragraphs.append(f"Another {excluded:,} junctions were in excluded spans, and were left out.")
        return paragraphs

    def _recipe_paragraphs(self) -> list[str]:
        plan = self.plan
        if plan.recipe == "paper":
            paragraphs = [PAPER]
        elif plan.shaping > 0:
            paragraphs = [SMALL_DATA, SHAPING.format(plan.shaping)]
        else:
            paragraphs = [SMALL_DATA]

        start = "random weights"
        if plan.fine_tune:
            # Two labs' models may have one name.
            sha256 = f" (SHA-256 {self.hashes[plan.start][:12]})" if plan.start else ""
            start = f"{_literal(plan.start_name)}{sha256}, whose card also applies"
        paragraphs.append(
            f"No gaze was used. It saw {self.samples:,} samples, starting from {start}, with seed {plan.encoder.seed}."
        )
        return paragraphs
