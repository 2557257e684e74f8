"""Checks, before the work starts, that a command writes over neither data nor its own inputs."""

from __future__ import annotations

import json
import tempfile
import tomllib
from collections.abc import Iterable
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

MCAP_START = b"\x89MCAP0\r\n"
#: How gzip, zstd, LZ4, xz and bzip2 files start. No command writes one, so it is never an earlier output.
COMPRESSED_STARTS = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\x04\x22\x4d\x18", b"\xfd7zXZ", b"BZh9")
#: The endings of logs and settings, which no command here writes.
DATA_ENDINGS = (".csv", ".tsv", ".mat", ".asc", ".edf", ".gz", ".toml")


def named_by_config(config: Path) -> list[Path]:
    """The model, parameters and mazes that a gazecast config names."""
    content = config.read_bytes()
    # Editors on Windows may save UTF-16, or a byte-order mark. The JSON module knows how to tell.
    text = content.decode(json.detect_encoding(content), errors="replace")
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{config} is not a valid config: {error}") from error
    names = [table.get(key) for key in ("model", "parameters", "maze")]
    if isinstance(table.get("mazes"), dict):
        names += table["mazes"].values()
    return [config.parent / name for name in names if isinstance(name, str)]


def named_by_model(model: Path) -> list[Path]:
    """The files in which a model keeps its weights, if it does not hold them itself."""
    try:
        graph = onnx.load(model, format="protobuf", load_external_data=False).graph
    except DecodeError as error:
        raise ValueError(f"{model} is not an ONNX file") from error
    files = []
    for tensor in graph.initializer:
        for entry in tensor.external_data:
            if entry.key == "location":
                files.append(model.parent / entry.value)
    return files


def check(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuses an output that is an input (through any link), a recording or a log, or that cannot be written."""
    sources = [path for path in inputs if path.exists()]
    places: set[Path] = set()
    for output in outputs:
        if output.resolve() in places:
            raise ValueError(f"two outputs would both be {output}; choose another name")
        places.add(output.resolve())
        if output.is_dir():
            raise ValueError(f"cannot write {output}: it is a folder")
        if not output.exists():
            _check_folder(output)
        elif output.is_file():
            _check_replaceable(output, sources)


def _check_replaceable(output: Path, inputs: list[Path]) -> None:
    is_input = any(output.samefile(path) for path in inputs)
    kind = "an input" if is_input else _data_in(output)
    if kind:
        raise ValueError(f"{output} is {kind}, and is left as it is; give the output another name")
    # This raises if the file cannot be written, and changes nothing if it can.
    output.open("r+b").close()


def _data_in(path: Path) -> str | None:
    """What an existing file is, if it is data and not an earlier output."""
    with path.open("rb") as file:
        start = file.read(len(MCAP_START))
    endings = {path.suffix.lower(), path.resolve().suffix.lower()}
    if start == MCAP_START or ".mcap" in endings:
        return "a recording"
    if start.startswith(COMPRESSED_STARTS):
        return "a compressed file, which may hold a recording or a log"
    for ending in DATA_ENDINGS:
        if ending in endings:
            return f"a {ending} file"
    return None


def _check_folder(output: Path) -> None:
    """Missing folders are made later, so the nearest one that exists must take a new file."""
    folder = next(parent for parent in output.resolve().parents if parent.exists())
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ValueError(f"cannot write {output}: {folder}: {error.strerror}") from error
