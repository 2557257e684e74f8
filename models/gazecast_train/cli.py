"""The `gazecast-train` command."""

from __future__ import annotations

import argparse
import itertools
import sys
from collections.abc import Callable
from pathlib import Path

import torch

from . import condense, encoder, onnx_file, outputs
from .card import SCORE_COLUMNS, table
from .encoder import Encoder
from .network import Shape
from .recipes import SmallData
from .training import Plan, train


def _within(kind: Callable[[str], float], least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= kind(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}")
        return kind(text)

    return number


def _plan(args: argparse.Namespace, shape: Shape, fine_tune: bool = False, start: Path | None = None) -> Plan:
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


def _encoder(args: argparse.Namespace) -> Encoder:
    return Encoder(args.maze, args.config, args.seed)


def _inputs(args: argparse.Namespace) -> list[Path]:
    """Every file that the command reads."""
    inputs = [*args.files, *getattr(args, "also", []), *getattr(args, "test", [])]
    if args.maze:
        inputs.append(Path(args.maze))
    if args.config:
        inputs += [args.config, *outputs.named_by_config(args.config)]
    if getattr(args, "model", None):
        inputs += [args.model, *outputs.named_by_model(args.model)]
    return inputs


def _train(args: argparse.Namespace) -> None:
    shape, fine_tune = Shape(args.layers, args.heads, args.width, args.mlp), args.fine_tune or args.model is not None
    if fine_tune and shape != Shape():
        raise ValueError("a model that is fine-tuned keeps its sizes")
    outputs.check([args.out, args.out.with_suffix(".md")], _inputs(args))
    card = train(_plan(args, shape, fine_tune, args.model), args.out)
    print(table(SCORE_COLUMNS, (score.cells() for score in card.scores)))
    print(f"wrote {args.out} and its card, {args.out.with_suffix('.md')}")


def _sweep(args: argparse.Namespace) -> None:
    shapes = [Shape(*sizes, args.mlp) for sizes in itertools.product(args.layers, args.heads, args.width)]
    lines = [table(["layers", "heads", "width", *SCORE_COLUMNS], [])]
    models = {args.out / f"layers{shape.layers}-heads{shape.heads}-width{shape.width}.onnx": shape for shape in shapes}
    untrained = [out for out in models if not out.exists()]
    cards = [out.with_suffix(".md") for out in untrained]
    outputs.check([*untrained, *cards, args.out / "sweep.md"], _inputs(args))
    for out, shape in models.items():
        if not out.exists():
            train(_plan(args, shape), out)
        card = out.with_suffix(".md").read_text(encoding="utf-8").splitlines()
        lines += [f"| {shape.layers} | {shape.heads} | {shape.width} {line}" for line in card if "| network |" in line]
    (args.out / "sweep.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(*lines, sep="\n")


def _condense(args: argparse.Namespace) -> None:
    outputs.check([args.out], _inputs(args))
    args.out.parent.mkdir(parents=True, exist_ok=True)
    network, metadata = encoder.load(args.model)
    data = _encoder(args).encode(args.files, made_up=args.states)
    condensed = condense.distil(network.to(args.device), data, torch.arange(len(data)), args.states)
    onnx_file.write(network, args.out, metadata | {"condensed": condensed.stored()})
    print(f"wrote {args.out}, which publishes the {condensed.live} form")


def _explain(args: argparse.Namespace) -> None:
    # Matplotlib takes a second to import, which the other commands need not wait for.
    from .explain import WRITTEN, explain

    outputs.check([args.out / name for name in WRITTEN], _inputs(args))
    print(explain(encoder.load(args.model)[0], _encoder(args).encode(args.files, made_up=args.states), args.out))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("gazecast-train", description="Trains, condenses and explains gazecast's model")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    count = _within(int, 1, 10**12)

    def command(run: Callable[[argparse.Namespace], None], job: str, out: str) -> Callable[..., object]:
        sub = commands.add_parser(run.__name__.lstrip("_"), help=job, description=job)
        sub.set_defaults(run=run)

        def add(*names: str, help: str, **options: object) -> None:
            shown = " (default: %(default)s)" if options.get("default") not in (None, []) else ""
            sub.add_argument(*names, help=help + shown, **options)  # type: ignore[arg-type]

        add("files", nargs="+", type=Path, metavar="FILE", help="the player's lab logs or gazecast recordings")
        add("--out", "-o", required=True, type=Path, help=out)
        add("--maze", help="the logs' maze, as a file or a name (default: the first known one that each fits)")
        add("--config", type=Path, help="a gazecast config, for its mazes")
        add("--seed", type=_within(int, 0, 2**63), default=0, help="seeds everything that is random")
        add("--device", default="cuda" if torch.cuda.is_available() else "cpu", help="where PyTorch runs")
        add("--threads", type=count, help="how many CPU threads PyTorch uses")
        return add

    one = command(_train, "train a model, and write it with its card", "the .onnx file to write")
    one("--fine-tune", action="store_true", help="start from the built-in model")
    one("--model", type=Path, help="start from this model")
    many = command(_sweep, "train a model of every size, as the paper does", "the folder to write them in")
    for name, usual, swept in (("layers", 2, [1, 2, 3]), ("heads", 2, [1, 2, 4]), ("width", 48, [24, 48, 96])):
        one(f"--{name}", type=count, default=usual, help=f"the network's {name}")
        many(f"--{name}", type=count, nargs="+", default=swept, help="the values to try")
    for add in (one, many):
        add("--mlp", type=count, default=Shape.mlp, help="the width of each layer's MLP")
        add("--recipe", choices=["small-data", "paper"], default="small-data", help="the paper's needs months of play")
        add("--samples", type=count, help="how many states to train on (default: the recipe's own)")
        add("--shaping", type=_within(float, 0, 10), default=SmallData.SHAPING, help="the pull on rollout; 0 for none")
        add("--held-back", type=_within(float, 0, 0.9), default=0.2, help="the share of games that is only scored")
        add("--also", type=Path, nargs="+", default=[], metavar="FILE", help="play by others, or in other mazes")
        add("--test", type=Path, nargs="+", default=[], metavar="FILE", help="play that is only scored")
    for add in (
        command(_condense, "distil a model's condensed form for the logs' maze", "the .onnx file to write"),
        command(_explain, "run the paper's analyses of a network's insides", "the folder for the figures"),
    ):
        add("--model", type=Path, help="a model from gazecast-train (default: the built-in one)")
        add("--states", type=count, default=condense.STATES, help="how many made-up states to average over")
    return parser


def main() -> None:
    args = _parser().parse_args()
    torch.manual_seed(args.seed)
    torch.set_num_threads(args.threads or torch.get_num_threads())
    try:
        args.run(args)
    except (ValueError, OSError) as error:
        sys.exit(f"gazecast-train: {error}")
    except KeyboardInterrupt:
        sys.exit("gazecast-train: stopped; the same command resumes training from its last checkpoint")
