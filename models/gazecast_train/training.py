"""One training run: from logs to a model file and its card."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm

from . import condense, encoder, loop, onnx_file
from .card import Card, Score
from .data import PLAYED, Approaches
from .encoder import Encoder
from .network import Network, Shape
from .recipes import Paper, Recipe, SmallData
from .teacher import Teacher

LEAST_TURNS = 100
#: More made-up states than this add nothing.
MOST_MADE_UP = 1_000_000


@dataclass(frozen=True)
class Plan:
    files: list[Path]
    also: list[Path]
    test: list[Path]
    encoder: Encoder
    recipe: str
    shape: Shape
    #: Whether to start from `start`, which is the built-in model when `None`.
    fine_tune: bool
    start: Path | None
    samples: int | None
    shaping: float
    held_back: float
    device: str


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _held_back(data: Approaches, share: float) -> Tensor:
    """Marks a share of the player's games, with the states made from them."""
    games = data.game[data.own & (data.origin == PLAYED)].unique()
    count = max(1, round(share * len(games))) if share else 0
    if count >= len(games):
        raise ValueError(f"too little data: {len(games)} games leave none to train on; give more, or --held-back 0")
    return torch.isin(data.game, games[torch.randperm(len(games))[:count]])


@torch.no_grad()
def choices(network: Network, data: Approaches, rows: Tensor) -> Tensor:
    """[N, 4] probabilities, over the open exits alone as the daemon gives them."""
    logits = [network(data.states(part).to(network.positions.device)).logits.cpu() for part in rows.split(64)]
    return torch.cat(logits).masked_fill(~data.open_exits(rows), -torch.inf).softmax(-1)


def train(plan: Plan, out: Path) -> Card:
    """Writes the model to `out`, and its card beside it. The same plan again resumes a run that was stopped."""
    if out.exists():
        raise ValueError(f"{out} exists already; remove it or choose another name")
    out.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(plan.encoder.seed)
    network = (encoder.load(plan.start)[0] if plan.fine_tune else Network(plan.shape)).to(plan.device)
    samples = plan.samples or (SmallData.SAMPLES // 10 if plan.fine_tune else SmallData.SAMPLES)
    tqdm.write("encoding the play")
    made_up = min(samples, MOST_MADE_UP if plan.recipe == "small-data" else condense.STATES)
    data = plan.encoder.encode(plan.files, plan.also, made_up)
    tests = {path: plan.encoder.encode([path]) for path in plan.test}
    held, turns = _held_back(data, plan.held_back), data.turns()
    rows, fitted = torch.where(~held)[0], turns[~held[turns]]
    own = fitted[data.own[fitted]]
    if len(own) < LEAST_TURNS:
        raise ValueError(f"too little data: there are {len(own)} turns to train on, and {LEAST_TURNS} are needed")

    players: dict[str, Callable[[Approaches, Tensor], Tensor]] = {"network": lambda *where: choices(network, *where)}
    recipe: Recipe
    if plan.recipe == "paper":
        recipe, samples = Paper(network, data, fitted), plan.samples or Paper.EPOCHS * len(fitted)
    else:
        tqdm.write(f"fitting the teacher to {len(fitted)} turns, and labelling {len(data)} states")
        players["teacher"] = Teacher.fit(data, fitted).label
        labels = players["teacher"](data, torch.arange(len(data)))
        recipe = SmallData(network, data, rows, labels, plan.shaping, SmallData.RATE / (5 if plan.fine_tune else 1))

    hashes = {path: _sha256(path) for path in [*plan.files, *plan.also, *filter(None, [plan.start])]}
    checkpoint = out.with_name(f"{out.stem}-{hashlib.sha256(repr((plan, hashes)).encode()).hexdigest()[:8]}.pt")
    loop.train(recipe, samples, checkpoint)

    tqdm.write("distilling the condensed model")
    condensed = condense.distil(network, data, rows)
    onnx_file.write(network, out, {"condensed": condensed.stored()})
    sets = {"training games": (data, own), "held-back games": (data, turns[held[turns]])}
    sets |= {path.name: (test, test.turns()) for path, test in tests.items()}
    scores = [
        Score.of(name, player, choose(source, scored), source.exit[scored])
        for name, (source, scored) in sets.items()
        for player, choose in players.items()
        if len(scored)
    ]
    card = Card(plan, network.shape, samples, hashes, data, condensed.live, scores, _sha256(out))
    out.with_suffix(".md").write_text(card.text(out.name), encoding="utf-8")
    checkpoint.unlink()
    return card
