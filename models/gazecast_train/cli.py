"""The `gazecast-train` command: its flags, and how it ends. `commands.py` does the work."""

from __future__ import annotations

import argparse
import sys
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from . import commands, condense
from .network import Shape
from .recipes import SmallData

#: The sizes that a sweep tries.
SWEPT = {"layers": [1, 2, 3], "heads": [1, 2, 4], "width": [24, 48, 96]}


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


def _within(parse: Callable[[str], float], least: float, most: float) -> Callable[[str], float]:
    """The type of a flag whose number must be in a range."""

    def number(text: str) -> float:
        value = parse(text)
        if not least <= value <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}")
        return value

    return number


_count = _within(int, 1, 10**12)


def _parser() -> ArgumentParser:
    parser = ArgumentParser("gazecast-train", description="Trains, condenses and explains gazecast's model")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[argparse.Namespace], None], job: str, out: str) -> ArgumentParser:
        subparser = subparsers.add_parser(name, help=job, description=job)
        subparser.set_defaults(run=run)
        _add_common_flags(subparser, out)
        return subparser

    train = command("train", commands.run_train, "train a model, and write it with its card", "the .onnx file to write")
    _add(train, "--fine-tune", action="store_true", help="start from the built-in model")
    _add(train, "--model", type=Path, help="start from this model")
    for size in SWEPT:
        _add(train, f"--{size}", type=_count, default=getattr(Shape, size), help=f"the network's {size}")
    _add_training_flags(train)

    job = "train a model of every size, as the paper does"
    sweep = command("sweep", commands.run_sweep, job, "the folder to write them in")
    for size, values in SWEPT.items():
        _add(sweep, f"--{size}", type=_count, nargs="+", default=values, help="the values to try")
    _add_training_flags(sweep)

    job = "distil a model's condensed form for the logs' maze"
    _add_analysis_flags(command("condense", commands.run_condense, job, "the .onnx file to write"))

    job = "run the paper's analyses of a network's insides"
    _add_analysis_flags(command("explain", commands.run_explain, job, "the folder for the figures"))
    return parser


def _add(parser: ArgumentParser, *names: str, help: str, **options: Any) -> None:
    """Adds a flag, whose help gives its default if it has one."""
    if options.get("default") not in (None, []):
        help += " (default: %(default)s)"
    parser.add_argument(*names, help=help, **options)


def _add_common_flags(parser: ArgumentParser, out_help: str) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    _add(parser, "files", nargs="+", type=Path, metavar="FILE", help="the player's lab logs, .mat files or recordings")
    _add(parser, "--out", "-o", required=True, type=Path, help=out_help)
    _add(parser, "--maze", help="the logs' maze, as a file or a name (default: the first known one that each fits)")
    _add(parser, "--config", type=Path, help="a gazecast config, for its mazes")
    _add(parser, "--seed", type=_within(int, 0, 2**63), default=0, help="seeds everything that is random")
    _add(parser, "--device", default=device, help="where PyTorch runs")
    _add(parser, "--threads", type=_count, help="how many CPU threads PyTorch uses")


def _add_training_flags(parser: ArgumentParser) -> None:
    recipes = ["small-data", "paper"]
    weight = _within(float, 0, 10)
    share = _within(float, 0, 0.9)
    _add(parser, "--mlp", type=_count, default=Shape.mlp, help="the width of each layer's MLP")
    _add(parser, "--recipe", choices=recipes, default="small-data", help="the paper's needs months of play")
    _add(parser, "--samples", type=_count, help="how many states to train on (default: the recipe's own)")
    _add(parser, "--shaping", type=weight, default=SmallData.SHAPING_WEIGHT, help="the pull on rollout; 0 for none")
    _add(parser, "--held-back", type=share, default=0.2, help="the share of games that is only scored")
    _add(parser, "--also", type=Path, nargs="+", default=[], metavar="FILE", help="play by others, or in other mazes")
    _add(parser, "--test", type=Path, nargs="+", default=[], metavar="FILE", help="play that is only scored")


def _add_analysis_flags(parser: ArgumentParser) -> None:
    _add(parser, "--model", type=Path, help="a model from gazecast-train (default: the built-in one)")
    _add(parser, "--states", type=_count, default=condense.STATES, help="how many made-up states to average over")
