"""Draws the analyses of `insides.py`, which has their equations, and sums each up in numbers.

    term_norms                        the mean over junctions of each rollout term's Euclidean norm
    layer_1                           for each head, the objects' weights, and Spearman's ρ between them and juice
    removal_medians                   the median over junctions of Pearson's r with the normal run
    object_maps_spearman_with_pellet  Spearman's ρ over corridor tiles between each object's map and a pellet's

Only the first maze is used. Layer 1 is fitted to made-up states too, since play seldom shows some objects. The others
use played approaches alone, and a map of one junction is of the approach with the median number of objects.
"""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from scipy.stats import spearmanr
from torch import Tensor

from . import insides
from .board import CHANNEL_NAMES, HEIGHT, JUICE_DROPS, PATCH_COLUMNS, PATCHES, WIDTH, channels
from .data import PLAYED, Approaches
from .network import STATES_AT_ONCE, Network
from .paths import WALL

#: The objects that get a map. The others are compared with the first.
MAPPED_OBJECTS = ["pellet", "energizer", "melon", "ghost1 normal", "ghost1 scared"]
#: The most states that layer 1's weights are fitted to.
FIRST_LAYER_STATES = 4000
REMOVALS_AT_ONCE = 32

#: Each analysis's key among the numbers, and the file of its figure.
FIGURE_FILES = {
    "term_norms": "terms.png",
    "layer_1": "layer-1.png",
    "removal_medians": "removal.png",
    "object_maps_spearman_with_pellet": "objects.png",
}
NUMBERS_FILE = "explain.json"
#: The files that `explain` writes.
WRITTEN = (*FIGURE_FILES.values(), NUMBERS_FILE)


@dataclass
class _Analysis:
    figure: Figure
    numbers: object


@torch.no_grad()
def explain(network: Network, data: Approaches, out: Path) -> str:
    """Writes a figure for each analysis into `out`, and their numbers as JSON, which it also returns."""
    if network.shape.layers != 2:
        raise ValueError(f"these analyses are of two-layer models, and this one has {network.shape.layers}")
    in_first_maze = torch.where(data.maze == 0)[0]
    played = in_first_maze[data.origin[in_first_maze] == PLAYED]
    emptiest_first = played[data.object_counts(played).argsort(stable=True)]
    example = emptiest_first[len(played) // 2]
    analyses = {
        "term_norms": _rollout_terms(network, data, played, example),
        "layer_1": _first_layer(network, data, in_first_maze[:FIRST_LAYER_STATES]),
        "removal_medians": _attention_removal(network, data, played),
        "object_maps_spearman_with_pellet": _object_maps(network, data, example),
    }

    out.mkdir(parents=True, exist_ok=True)
    numbers = {}
    for name, analysis in analyses.items():
        analysis.figure.savefig(out / FIGURE_FILES[name], dpi=80)
        numbers[name] = analysis.numbers
    text = json.dumps(numbers, indent=2)
    (out / NUMBERS_FILE).write_text(text + "\n", encoding="utf-8")
    return text


def _rollout_terms(network: Network, data: Approaches, rows: Tensor, example: Tensor) -> _Analysis:
    batches = []
    for batch in rows.split(STATES_AT_ONCE):
        terms = insides.rollout_terms(network, data.states(batch))
        batches.append(terms.norm(dim=-1))
    norms = torch.cat(batches)
    example_terms = insides.rollout_terms(network, data.states(example[None]))[0]

    figure, panels = _panels(1, 4, "The rollout's three terms")
    *map_panels, norms_panel = panels
    largest = example_terms.max().item()
    for panel, name, term in zip(map_panels, insides.TERMS, example_terms, strict=True):
        _draw_map(panel, data, term, f"{name}, one junction", example, vmin=0, vmax=largest)
    norms_panel.boxplot(norms.numpy(), tick_labels=insides.TERMS, showfliers=False)
    norms_panel.set(title="every junction", ylabel="Euclidean norm")

    mean_norms = norms.mean(0).tolist()
    return _Analysis(figure, dict(zip(insides.TERMS, mean_norms, strict=True)))


def _first_layer(network: Network, data: Approaches, rows: Tensor) -> _Analysis:
    fitted = insides.FirstLayer.fit(network, data, rows)
    heads = network.shape.heads
    figure, panels = _panels(heads, 3, "Layer 1's CLS logits: the maze, and a weight for each object")
    numbers = []
    for head in range(heads):
        weights = {}
        for name, weight in zip(CHANNEL_NAMES, fitted.weights[head].tolist(), strict=True):
            if not math.isnan(weight):
                weights[name] = weight
        rewarded = [name for name in JUICE_DROPS if name in weights]
        if not rewarded:
            raise ValueError("these states hold nothing that gives juice, so layer 1 cannot be compared with it")
        juice_drops = [JUICE_DROPS[name] for name in rewarded]
        rewarded_weights = [weights[name] for name in rewarded]

        maze_panel, weights_panel, juice_panel = panels[3 * head : 3 * head + 3]
        _draw_map(maze_panel, data, fitted.empty_maze[head], f"head {head + 1}: the empty maze", row=None)
        weights_panel.barh(list(weights), list(weights.values()))
        weights_panel.set(xlabel="weight")
        juice_panel.plot(juice_drops, rewarded_weights, "o")
        juice_panel.set(xlabel="juice (drops)", ylabel="weight")

        # With only two amounts of juice, a rank correlation says nothing.
        can_correlate = len(set(juice_drops)) > 2
        numbers.append(
            {
                "variance_explained": fitted.variance_explained[head].item(),
                "strongest": max(weights, key=lambda name: weights[name]),
                "spearman_with_juice": spearmanr(juice_drops, rewarded_weights).statistic if can_correlate else None,
                "weights": weights,
            }
        )
    return _Analysis(figure, numbers)


def _attention_removal(network: Network, data: Approaches, rows: Tensor) -> _Analysis:
    batches = [insides.attention_removal(network, data, batch) for batch in rows.split(REMOVALS_AT_ONCE)]
    by_removal = torch.cat(batches).T
    boxes = []
    medians = {}
    for name, correlations in zip(insides.REMOVALS, by_removal, strict=True):
        known = correlations[~correlations.isnan()]
        boxes.append(known.numpy())
        medians[name] = known.median().item() if len(known) else None

    figure = Figure((8, 3.5), layout="constrained")
    panel = figure.subplots()
    panel.boxplot(boxes, tick_labels=insides.REMOVALS, orientation="horizontal")
    panel.set(title="Targeted attention removal", xlabel="correlation of layer 2's attention with the normal run")
    panel.invert_yaxis()
    return _Analysis(figure, medians)


def _object_maps(network: Network, data: Approaches, example: Tensor) -> _Analysis:
    maps = insides.object_maps(network, data, example, channels(*MAPPED_OBJECTS))
    is_corridor = ~maps[0].isnan()
    # The colour scale is logarithmic, and has no place for 0.
    on_corridors = maps[:, is_corridor].clamp(min=1e-9)
    lowest = on_corridors.min().item()
    highest = on_corridors.max().item()

    figure, panels = _panels(1, len(MAPPED_OBJECTS), "Layer 2's attention on one more object, wherever it is placed")
    correlations = {}
    for index, name in enumerate(MAPPED_OBJECTS):
        _draw_map(panels[index], data, maps[index], name, example, norm=LogNorm(lowest, highest))
        correlations[name] = spearmanr(on_corridors[0], on_corridors[index]).statistic
    return _Analysis(figure, correlations)


def _panels(rows: int, columns: int, title: str) -> tuple[Figure, list[Axes]]:
    figure = Figure((3.4 * columns, 3.8 * rows), layout="constrained")
    figure.suptitle(title)
    grid = figure.subplots(rows, columns, squeeze=False)
    return figure, list(grid.ravel())


def _draw_map(panel: Axes, data: Approaches, values: Tensor, title: str, row: Tensor | None, **style: Any) -> None:
    """A map of tiles or patches under the maze's walls, with a cross on the junction of approach `row`."""
    columns = PATCH_COLUMNS if len(values) == PATCHES else WIDTH
    edges_tiles = (-0.5, WIDTH - 0.5, HEIGHT - 0.5, -0.5)
    image = panel.imshow(values.view(-1, columns).numpy(), extent=edges_tiles, **style)
    panel.contour(data.cells[0] == WALL, [0.5], colors="0.6", linewidths=0.6)
    if row is not None:
        junction = data.junction[row]
        panel.plot(junction % WIDTH, junction // WIDTH, "rx")
    panel.set(title=title, xticks=[], yticks=[])
    panel.figure.colorbar(image, ax=panel, shrink=0.7)
