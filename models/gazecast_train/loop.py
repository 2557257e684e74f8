"""Runs a recipe, with progress and a checkpoint to resume from."""

from __future__ import annotations

from pathlib import Path

import torch
from tqdm import tqdm

from .recipes import Recipe

CHECKPOINT_STEPS = 500


def train(recipe: Recipe, samples: int, checkpoint: Path) -> None:
    """Trains on `samples` states. A resumed run ends with the weights of one that was never stopped."""
    steps, first = max(1, samples // recipe.batch), 0
    peaks = [group["lr"] for optimiser in recipe.optimisers for group in optimiser.param_groups]
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu")
        recipe.modules.load_state_dict(saved["modules"])
        for optimiser, state in zip(recipe.optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        torch.set_rng_state(saved["random"])
        first = saved["step"]
        tqdm.write(f"resuming from step {first} of {steps}")

    means: dict[str, float] = {}
    bar = tqdm(range(first, steps), "training", steps, initial=first, unit="step", mininterval=2)
    for step in bar:
        live = (group for optimiser in recipe.optimisers for group in optimiser.param_groups)
        for group, peak in zip(live, peaks, strict=True):
            group["lr"] = peak * recipe.rate(step / steps)
        loss, parts = recipe.loss(step / steps)
        recipe.modules.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(recipe.modules.parameters(), 1.0, error_if_nonfinite=True)
        for optimiser in recipe.optimisers:
            optimiser.step()
        means = {name: 0.99 * means.get(name, value) + 0.01 * value for name, value in parts.items()}
        bar.set_postfix(means, refresh=False)
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps:
            state = {
                "modules": recipe.modules.state_dict(),
                "optimisers": [optimiser.state_dict() for optimiser in recipe.optimisers],
                "random": torch.get_rng_state(),
                "step": step + 1,
            }
            torch.save(state, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
