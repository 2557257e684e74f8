"""One training run: from logs to a model file and its card."""

from __future__ import annotations

import copy
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm

from . import condense, encoder, loop, onnx_file
from .card import Card, Score
from .data import PLAYED, Approaches
from .network import STATES_AT_ONCE, Network
from .plan import Plan
from .recipes import Paper, Recipe, SmallData
from .teacher import Teacher

LEAST_TURNS = 100
#: More made-up states than this add nothing.
MOST_MADE_UP = 1_000_000
# Fine-tuning starts near its goal, so it takes fewer samples and smaller steps.
FINE_TUNING_SAMPLES = SmallData.SAMPLES // 10
FINE_TUNING_PEAK_RATE = SmallData.PEAK_RATE / 5

#: Gives the probabilities [N, exit] for some rows of a dataset.
TurnModel = Callable[[Approaches, Tensor], Tensor]


@dataclass
class _Split:
    """Rows of the dataset. Games are held back whole, since the turns of one game are alike."""

    #: Played and made up.
    training_states: Tensor
    #: By any player.
    training_turns: Tensor
    own_training_turns: Tensor
    held_back_turns: Tensor


def train(plan: Plan, out: Path) -> Card:
    """Writes the model to `out`, and its card beside it. The same plan again resumes a run that was stopped."""
    if out.exists():
        raise ValueError(f"{out} exists already; remove it or choose another name")
    out.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(plan.encoder.seed)
    network = _starting_network(plan).to(plan.device)

    tqdm.write("encoding the play")
    samples = plan.samples or (FINE_TUNING_SAMPLES if plan.fine_tune else SmallData.SAMPLES)
    # The paper's recipe does not train on made-up states, but the condensed model is distilled from them.
    most_made_up = MOST_MADE_UP if plan.recipe == "small-data" else condense.STATES
    data = plan.encoder.encode(plan.files, plan.also, made_up=min(samples, most_made_up))
    tests = {path: plan.encoder.encode([path]) for path in plan.test}
    split = _hold_back_games(data, plan.held_back)

    models: dict[str, TurnModel] = {}
    if plan.fine_tune:
        # Copied now, since both training and a checkpoint change the network in place.
        models[f"before: {plan.start_name}"] = partial(choices, copy.deepcopy(network))
        models[f"after: {out.name}"] = partial(choices, network)
    else:
        models["network"] = partial(choices, network)
    recipe: Recipe
    if plan.recipe == "paper":
        recipe = Paper(network, data, split.training_turns)
        samples = plan.samples or Paper.EPOCHS * len(split.training_turns)
    else:
        tqdm.write(f"fitting the teacher to {len(split.training_turns)} turns, and labelling {len(data)} states")
        teacher = Teacher.fit(data, split.training_turns)
        models["teacher"] = teacher.label
        labels = teacher.label(data, torch.arange(len(data)))
        peak_rate = FINE_TUNING_PEAK_RATE if plan.fine_tune else SmallData.PEAK_RATE
        recipe = SmallData(network, data, split.training_states, labels, plan.shaping, peak_rate)

    hashes = _input_hashes(plan)
    checkpoint = _checkpoint_path(plan, hashes, out)
    loop.train(recipe, samples, checkpoint)

    tqdm.write("distilling the condensed model")
    condensed = condense.distil(network, data, split.training_states)
    onnx_file.write(network, out, {"condensed": condensed.stored()})

    turn_sets = {
        "training games": (data, split.own_training_turns),
        "held-back games": (data, split.held_back_turns),
    }
    for path, test in tests.items():
        turn_sets[path.name] = (test, test.turns())
    scores = _score(models, turn_sets)
    card = Card(plan, network.shape, samples, hashes, data, condensed.live, scores, _sha256(out))
    out.with_suffix(".md").write_text(card.text(out.name), encoding="utf-8")
    checkpoint.unlink()
    return card


@torch.no_grad()
def choices(network: Network, data: Approaches, rows: Tensor) -> Tensor:
    """[N, exit] probabilities, over the open exits alone as the daemon gives them."""
    batches = []
    for batch in rows.split(STATES_AT_ONCE):
        states = data.states(batch).to(network.device)
        batches.append(network(states).logits.cpu())
    logits = torch.cat(batches)
    is_closed = ~data.open_exits(rows)
    return logits.masked_fill(is_closed, -torch.inf).softmax(-1)


def _starting_network(plan: Plan) -> Network:
    if not plan.fine_tune:
        return Network(plan.shape)
    network, _ = encoder.load(plan.start)
    return network


def _hold_back_games(data: Approaches, share: float) -> _Split:
    """Holds back a random share of the player's games, with the states that were made from them."""
    games = data.game[data.own & (data.origin == PLAYED)].unique()
    count = max(1, round(share * len(games))) if share else 0
    if count >= len(games):
        raise ValueError(f"too little data: {len(games)} games leave none to train on; give more, or --held-back 0")
    shuffled = games[torch.randperm(len(games))]
    is_held_back = torch.isin(data.game, shuffled[:count])

    turns = data.turns()
    training_turns = turns[~is_held_back[turns]]
    own = training_turns[data.own[training_turns]]
    if len(own) < LEAST_TURNS:
        raise ValueError(f"too little data: there are {len(own)} turns to train on, and {LEAST_TURNS} are needed")
    return _Split(
        training_states=torch.where(~is_held_back)[0],
        training_turns=training_turns,
        own_training_turns=own,
        held_back_turns=turns[is_held_back[turns]],
    )


def _score(models: dict[str, TurnModel], turn_sets: dict[str, tuple[Approaches, Tensor]]) -> list[Score]:
    scores = []
    for set_name, (data, turns) in turn_sets.items():
        if len(turns) == 0:
            continue
        for model_name, predict in models.items():
            scores.append(Score.of(set_name, model_name, predict(data, turns), data.exit[turns]))
    return scores


def _sha256(path: Path) -> str:
    if path.is_dir():
        lives = sorted(file for file in path.iterdir() if file.suffix.lower() == ".mat")
        return hashlib.sha256("".join(file.name + _sha256(file) for file in lives).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _input_hashes(plan: Plan) -> dict[Path, str]:
    inputs = [*plan.files, *plan.also]
    if plan.start:
        inputs.append(plan.start)
    return {path: _sha256(path) for path in inputs}


def _checkpoint_path(plan: Plan, hashes: dict[Path, str], out: Path) -> Path:
    """Its name depends on the plan and the inputs, so that a run with others never resumes from it."""
    description = repr((plan, hashes))
    digest = hashlib.sha256(description.encode()).hexdigest()
    return out.with_name(f"{out.stem}-{digest[:8]}.pt")
