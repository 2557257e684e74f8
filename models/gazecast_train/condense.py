"""Distils a network's attention into the condensed model: objects' values and one maze's maps."""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass

import numpy as np
import torch
from scipy.stats import spearmanr
from torch import Tensor

from .data import BOARD_CHANNELS, PATCHES, TILES, WIDTH, Approaches, patch_of
from .network import Network

#: Every channel of a board but wall.
KINDS = BOARD_CHANNELS - 1
#: How many states are enough to distil from.
STATES = 30_000


@dataclass
class Sightings:
    """Each object of some states, with its equal share of its patch's attention."""

    state: Tensor
    junction: Tensor
    kind: Tensor
    tile: Tensor
    first_layer: Tensor
    last_layer: Tensor
    rollout: Tensor

    @staticmethod
    @torch.no_grad()
    def of(network: Network, data: Approaches, rows: Tensor) -> Sightings:
        columns = []
        for part in rows.split(64):
            run = network(data.states(part).to(network.positions.device))
            objects = data.objects(part)
            now = objects.where(objects.channel < BOARD_CHANNELS)
            patch = now.row * PATCHES + patch_of(now.tile)
            maps = [run.attention[layer][:, :, 0, 1:].mean(1) for layer in (0, -1)] + [run.rollout()]
            shares = [values.cpu().ravel()[patch] / patch.bincount()[patch] for values in maps]
            columns.append([part[now.row], data.junction[part][now.row], now.channel - 1, now.tile, *shares])
        return Sightings(*(torch.cat(column) for column in zip(*columns, strict=True)))


def _means(values: Tensor, groups: Tensor, prior: Tensor, strength: float = 0.01) -> Tensor:
    """Each group's mean, drawn towards its entry of `prior` as if by `strength` more values."""
    sums = groups.bincount(values.double(), len(prior)) + strength * prior
    return sums / (groups.bincount(minlength=len(prior)) + strength)


class Condensed:
    def __init__(self, seen: Sightings, cells: list[str]) -> None:
        self.cells, self.junctions = cells, seen.junction.unique()
        place, cell = self._places(seen)
        places = len(self.junctions) * PATCHES

        # The added form is the paper's: plain means. An object seldom seen somewhere borrows from the others there.
        self.added_values = _means(seen.first_layer, seen.kind, seen.first_layer.mean().expand(KINDS))
        pooled = _means(seen.last_layer, place, seen.last_layer.median().expand(places))
        prior = pooled.view(-1, 1, PATCHES).expand(-1, KINDS, -1).ravel()
        self.added_maps = _means(seen.last_layer, cell, prior, 1.0)

        # The gain form is a sum of logarithms, fitted by turns.
        logs, values = seen.rollout.clamp(min=1e-12).log(), torch.zeros(KINDS)
        for _ in range(10):
            maps = _means(logs - values[seen.kind], place, logs.median().expand(places))
            values = _means(logs - maps[place], seen.kind, torch.zeros(KINDS))
        self.gain_values, self.gain_maps = values.exp(), (maps - maps.max()).exp()
        self.live = max(("added", "gain"), key=lambda form: self.agreement(form, seen))

    def _places(self, seen: Sightings) -> tuple[Tensor, Tensor]:
        """Each sighting's entry in the gain form's maps, and in the added form's."""
        junction, patch = torch.searchsorted(self.junctions, seen.junction), patch_of(seen.tile)
        return junction * PATCHES + patch, (junction * KINDS + seen.kind) * PATCHES + patch

    def agreement(self, form: str, seen: Sightings) -> float:
        """The median over states of Spearman's correlation with rollout, on occupied tiles."""
        place, cell = self._places(seen)
        if form == "added":
            weights = self.added_values[seen.kind] + self.added_maps[cell]
        else:
            weights = self.gain_values[seen.kind] * self.gain_maps[place]
        correlations = []
        for state in seen.state.unique()[:1000]:
            here = seen.state == state
            occupied = seen.tile[here].unique()
            tiles = [seen.tile[here].bincount(values[here], TILES)[occupied] for values in (weights, seen.rollout)]
            if all(len(values.unique()) > 1 for values in tiles):
                correlations.append(spearmanr(*tiles).statistic)
        return float(np.median(correlations))

    def stored(self) -> str:
        """The `gazecast.condensed` entry of `docs/model-file.md`."""

        def form(values: Tensor, maps: Tensor) -> dict[str, object]:
            steps = (-12 * maps.log2()).round().clamp(0, 255).to(torch.uint8)
            return {
                "values": values.clamp(2e-9, 5e8).tolist(),
                "maps": base64.b64encode(steps.numpy().tobytes()).decode(),
            }

        return json.dumps(
            {
                "maze": self.cells,
                "junctions": [[tile % WIDTH, tile // WIDTH] for tile in self.junctions.tolist()],
                "live": self.live,
                "added": form(self.added_values, self.added_maps),
                "gain": form(self.gain_values, self.gain_maps),
            }
        )


def distil(network: Network, data: Approaches, rows: Tensor, states: int = STATES) -> Condensed:
    """The condensed model of the dataset's first maze, from up to `states` of `rows`."""
    rows = rows[data.maze[rows] == 0]
    seen = Sightings.of(network, data, rows[torch.randperm(len(rows))[:states]])
    return Condensed(seen, [bytes(row).decode() for row in data.cells[0]])
