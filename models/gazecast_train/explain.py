"""Draws the analyses of `insides`, and writes their figures as numbers too."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any

import torch
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from scipy.stats import spearmanr
from torch import Tensor

from . import insides
from .data import CHANNEL_NAMES, HEIGHT, PATCHES, PLAYED, WIDTH, Approaches
from .network import Network

JUICE = {"pellet": 2, "cherry": 3, "energizer": 4, "strawberry": 5, "orange": 8, "apple": 12, "melon": 17}
JUICE |= {"ghost1 scared": 8, "ghost2 scared": 8}
MAPPED = ["pellet", "energizer", "melon", "ghost1 normal", "ghost1 scared"]
#: The most states that the split of layer 1 is fitted to.
SPLIT_STATES = 4000
#: The files that `explain` writes.
WRITTEN = ("terms.png", "layer-1.png", "removal.png", "objects.png", "explain.json")


def _panels(rows: int, columns: int, title: str) -> tuple[Figure, list[Axes]]:
    figure = Figure((3.4 * columns, 3.8 * rows), layout="constrained")
    figure.suptitle(title)
    return figure, list(figure.subplots(rows, columns, squeeze=False).ravel())


def _draw_map(axes: Axes, data: Approaches, values: Tensor, title: str, row: Tensor | None, **style: Any) -> None:
    """A map of tiles or patches under the maze's walls, with a cross on the junction of approach `row`."""
    columns = WIDTH // 2 if len(values) == PATCHES else WIDTH
    image = axes.imshow(values.view(-1, columns).numpy(), extent=(-0.5, WIDTH - 0.5, HEIGHT - 0.5, -0.5), **style)
    axes.contour(data.cells[0] == ord("#"), [0.5], colors="0.6", linewidths=0.6)
    if row is not None:
        axes.plot(data.junction[row] % WIDTH, data.junction[row] // WIDTH, "rx")
    axes.set(title=title, xticks=[], yticks=[])
    axes.figure.colorbar(image, ax=axes, shrink=0.7)


def _terms(network: Network, data: Approaches, rows: Tensor, example: Tensor) -> tuple[Figure, dict[str, float]]:
    norms = torch.cat([insides.rollout_terms(network, data.states(part)).norm(dim=-1) for part in rows.split(64)])
    figure, panels = _panels(1, 4, "The rollout's three terms")
    terms = insides.rollout_terms(network, data.states(example[None]))[0]
    for axes, name, values in zip(panels[:3], insides.TERMS, terms, strict=True):
        _draw_map(axes, data, values, f"{name}, one junction", example, vmin=0, vmax=terms.max().item())
    panels[3].boxplot(norms.numpy(), tick_labels=insides.TERMS, showfliers=False)
    panels[3].set(title="every junction", ylabel="Euclidean norm")
    return figure, dict(zip(insides.TERMS, norms.mean(0).tolist(), strict=True))


def _first_layer(network: Network, data: Approaches, rows: Tensor) -> tuple[Figure, list[dict[str, object]]]:
    split = insides.FirstLayer.of(network, data, rows)
    figure, panels = _panels(len(split.maze), 3, "Layer 1's CLS logits: the maze, and a weight for each object")
    heads: list[dict[str, object]] = []
    for head, (maze, found) in enumerate(zip(split.maze, split.weights.tolist(), strict=True)):
        weights = {name: weight for name, weight in zip(CHANNEL_NAMES, found, strict=True) if not math.isnan(weight)}
        juice, paid = zip(*((drops, weights[name]) for name, drops in JUICE.items() if name in weights), strict=True)
        _draw_map(panels[3 * head], data, maze, f"head {head + 1}: the empty maze", None)
        panels[3 * head + 1].barh(list(weights), list(weights.values()))
        panels[3 * head + 1].set(xlabel="weight")
        panels[3 * head + 2].plot(juice, paid, "o")
        panels[3 * head + 2].set(xlabel="juice (drops)", ylabel="weight")
        heads.append(
            {
                "variance_explained": split.explained[head].item(),
                "strongest": max(weights, key=weights.__getitem__),
                "spearman_with_juice": spearmanr(juice, paid).statistic if len(set(juice)) > 2 else None,
                "weights": weights,
            }
        )
    return figure, heads


def _removal(network: Network, data: Approaches, rows: Tensor) -> tuple[Figure, dict[str, float | None]]:
    found = torch.cat([insides.attention_removal(network, data, part) for part in rows.split(32)])
    cases = {name: values[~values.isnan()] for name, values in zip(insides.REMOVALS, found.T, strict=True)}
    figure = Figure((8, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.boxplot([case.numpy() for case in cases.values()], tick_labels=list(cases), orientation="horizontal")
    axes.set(title="Targeted attention removal", xlabel="correlation of layer 2's attention with the normal run")
    axes.invert_yaxis()
    return figure, {name: values.median().item() if len(values) else None for name, values in cases.items()}


def _objects(network: Network, data: Approaches, example: Tensor) -> tuple[Figure, dict[str, float]]:
    maps = insides.object_maps(network, data, example, [CHANNEL_NAMES.index(name) for name in MAPPED])
    figure, panels = _panels(1, len(MAPPED), "Layer 2's attention on one more object, wherever it is placed")
    placed = maps[:, ~maps[0].isnan()].clamp(min=1e-9)
    for axes, name, values in zip(panels, MAPPED, maps, strict=True):
        _draw_map(axes, data, values, name, example, norm=LogNorm(placed.min().item(), placed.max().item()))
    return figure, {name: spearmanr(placed[0], values).statistic for name, values in zip(MAPPED, placed, strict=True)}


@torch.no_grad()
def explain(network: Network, data: Approaches, out: Path) -> str:
    """Writes a figure for each analysis into `out`, and their numbers as JSON, which it also returns."""
    if network.shape.layers != 2:
        raise ValueError(f"these analyses are of two-layer models, and this one has {network.shape.layers}")
    here = torch.where(data.maze == 0)[0]
    played = here[data.origin[here] == PLAYED]
    example = played[data.counts(played).argsort(stable=True)[len(played) // 2]]
    analyses: dict[str, tuple[Figure, object]] = {
        "term_norms": _terms(network, data, played, example),
        "layer_1": _first_layer(network, data, here[:SPLIT_STATES]),
        "removal_medians": _removal(network, data, played),
        "object_maps_spearman_with_pellet": _objects(network, data, example),
    }
    out.mkdir(parents=True, exist_ok=True)
    for name, (figure, _) in zip(("terms", "layer-1", "removal", "objects"), analyses.values(), strict=True):
        figure.savefig(out / f"{name}.png", dpi=80)
    text = json.dumps({name: numbers for name, (_, numbers) in analyses.items()}, indent=2)
    (out / "explain.json").write_text(text + "\n", encoding="utf-8")
    return text
