"""What a training run has been asked to do."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from .encoder import Encoder
from .network import Shape


@dataclass(frozen=True)
class Plan:
    """A checkpoint is named by a hash of the plan's `repr`, so a renamed field leaves stopped runs behind."""

    #: Play by the player being modelled.
    files: list[Path]
    #: Play by others, or in other mazes.
    also: list[Path]
    #: Play that is only scored.
    test: list[Path]
    encoder: Encoder
    #: "small-data" or "paper".
    recipe: str
    shape: Shape
    #: Whether to start from `start`, which is the built-in model when `None`.
    fine_tune: bool
    start: Path | None
    #: How many states to train on. `None` leaves it to the recipe.
    samples: int | None
    #: The weight of the shaping loss.
    shaping: float
    #: The share of the player's games that is only scored.
    held_back: float
    device: str

    @property
    def start_name(self) -> str:
        """Names the model that fine-tuning starts from."""
        return self.start.name if self.start else "the built-in model"
