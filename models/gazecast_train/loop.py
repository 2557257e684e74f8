"""Runs a recipe, with progress and a checkpoint to resume from."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from .recipes import Recipe

CHECKPOINT_STEPS = 500
LARGEST_GRADIENT_NORM = 1.0


def train(recipe: Recipe, samples: int, checkpoint: Path) -> None:
    """Trains on `samples` states. A resumed run ends with the weights of one that was never stopped."""
    steps = max(1, samples // recipe.batch)
    # These are read first, since a checkpoint holds the rates of its own step.
    peak_rates = [group["lr"] for group in _parameter_groups(recipe)]
    steps_done = 0
    if checkpoint.exists():
        steps_done = _resume(recipe, checkpoint)
        tqdm.write(f"resuming from step {steps_done} of {steps}")

    running_means: dict[str, float] = {}
    bar = tqdm(range(steps_done, steps), "training", total=steps, initial=steps_done, unit="step", mininterval=2)
    for step in bar:
        terms = _step(recipe, peak_rates, progress=step / steps)
        for name, value in terms.items():
            running_means[name] = 0.99 * running_means.get(name, value) + 0.01 * value
        bar.set_postfix(running_means, refresh=False)
        steps_done = step + 1
        if steps_done % CHECKPOINT_STEPS == 0 or steps_done == steps:
            _save(recipe, steps_done, checkpoint)


def _parameter_groups(recipe: Recipe) -> list[dict[str, Any]]:
    groups = []
    for optimiser in recipe.optimisers:
        groups += optimiser.param_groups
    return groups


def _step(recipe: Recipe, peak_rates: list[float], progress: float) -> dict[str, float]:
    """Learns from one batch, and returns the terms of its loss."""
    for group, peak_rate in zip(_parameter_groups(recipe), peak_rates, strict=True):
        group["lr"] = peak_rate * recipe.rate(progress)
    loss, terms = recipe.loss(progress)
    recipe.modules.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(recipe.modules.parameters(), LARGEST_GRADIENT_NORM, error_if_nonfinite=True)
    for optimiser in recipe.optimisers:
        optimiser.step()
    return terms


def _save(recipe: Recipe, steps_done: int, checkpoint: Path) -> None:
    saved = {
        "modules": recipe.modules.state_dict(),
        "optimisers": [optimiser.state_dict() for optimiser in recipe.optimisers],
        "random": torch.get_rng_state(),
        "step": steps_done,
    }
    # A run that is stopped while it writes must still have the checkpoint before.
    unfinished = checkpoint.with_suffix(".part")
    torch.save(saved, unfinished)
    unfinished.replace(checkpoint)


def _resume(recipe: Recipe, checkpoint: Path) -> int:
    """Returns how many steps had been done."""
    saved = torch.load(checkpoint, map_location="cpu")
    recipe.modules.load_state_dict(saved["modules"])
    for optimiser, state in zip(recipe.optimisers, saved["optimisers"], strict=True):
        optimiser.load_state_dict(state)
    torch.set_rng_state(saved["random"])
    return int(saved["step"])
