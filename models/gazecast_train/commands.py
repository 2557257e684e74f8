"""What each command of `gazecast-train` does with its flags."""

from __future__ import annotations

import itertools
from argparse import Namespace
from pathlib import Path

import torch

from . import condense, encoder, onnx_file, outputs
from .card import OF_CHOICE, SCORE_COLUMNS, table
from .encoder import Encoder
from .network import Shape
from .plan import Plan
from .training import train


def run_train(args: Namespace) -> None:
    shape = Shape(args.layers, args.heads, args.width, args.mlp)
    fine_tune = args.fine_tune or args.model is not None
    if fine_tune and shape != Shape():
        raise ValueError("a model that is fine-tuned keeps its sizes")
    card_file = args.out.with_suffix(".md")
    outputs.check([args.out, card_file], _inputs(args))
    card = train(_plan(args, shape, fine_tune, args.model), args.out)
    print(card.scores_text())
    print(f"wrote {args.out} and its card, {card_file}")


def run_sweep(args: Namespace) -> None:
    shapes: dict[Path, Shape] = {}
    for layers, heads, width in itertools.product(args.layers, args.heads, args.width):
        model = args.out / f"layers{layers}-heads{heads}-width{width}.onnx"
        shapes[model] = Shape(layers, heads, width, args.mlp)
    untrained = [model for model in shapes if not model.exists()]
    cards = [model.with_suffix(".md") for model in untrained]
    summary_file = args.out / "sweep.md"
    outputs.check([*untrained, *cards, summary_file], _inputs(args))

    lines = [OF_CHOICE, "", table(["layers", "heads", "width", *SCORE_COLUMNS], [])]
    for model, shape in shapes.items():
        if not model.exists():
            train(_plan(args, shape), model)
        # The scores come from the card, since a sweep that was stopped may have trained this model.
        card = model.with_suffix(".md").read_text(encoding="utf-8")
        for line in card.splitlines():
            if "| network |" in line:
                lines.append(f"| {shape.layers} | {shape.heads} | {shape.width} {line}")
    summary = "\n".join(lines)
    summary_file.write_text(summary + "\n", encoding="utf-8")
    print(summary)


def run_condense(args: Namespace) -> None:
    outputs.check([args.out], _inputs(args))
    args.out.parent.mkdir(parents=True, exist_ok=True)
    network, metadata = encoder.load(args.model)
    data = _encoder(args).encode(args.files, made_up=args.states)
    every_row = torch.arange(len(data))
    condensed = condense.distil(network.to(args.device), data, every_row, args.states)
    onnx_file.write(network, args.out, metadata | {"condensed": condensed.stored()})
    print(f"wrote {args.out}, which publishes the {condensed.live} form")


def run_explain(args: Namespace) -> None:
    # Matplotlib takes a second to import, which the other commands need not wait for.
    from .explain import WRITTEN, explain

    outputs.check([args.out / name for name in WRITTEN], _inputs(args))
    network, _ = encoder.load(args.model)
    data = _encoder(args).encode(args.files, made_up=args.states)
    print(explain(network, data, args.out))


def _plan(args: Namespace, shape: Shape, fine_tune: bool = False, start: Path | None = None) -> Plan:
    return Plan(
        files=args.files,
        also=args.also,
        test=args.test,
        encoder=_encoder(args),
        recipe=args.recipe,
        shape=shape,
        fine_tune=fine_tune,
        start=start,
        samples=args.samples,
        shaping=args.shaping,
        held_back=args.held_back,
        device=args.device,
    )


def _encoder(args: Namespace) -> Encoder:
    return Encoder(args.maze, args.config, args.seed)


def _inputs(args: Namespace) -> list[Path]:
    """Every file that the command reads."""
    inputs = [*args.files, *getattr(args, "also", []), *getattr(args, "test", [])]
    if args.maze:
        inputs.append(Path(args.maze))
    if args.config:
        inputs += [args.config, *outputs.named_by_config(args.config)]
    if getattr(args, "model", None):
        inputs += [args.model, *outputs.named_by_model(args.model)]
    return inputs
