"""Lab logs, configs and mazes as people save them give the same result, or a message with the line and the cause."""

import csv
import gzip
import io
import re

import pytest

from harness import ROOT, refusal, replay, run
from play import MAZE, frames, lab_log

LOG = lab_log(state | {"trial": 1 + state["seq"] // 20} for state in frames(40))
HEADER, *ROWS = LOG.splitlines(keepends=True)
CONFIG = '# A rig in Zürich\nseed = 4\nmaze = "2019"\n\n[screen]\norigin_px = [600, 150]\ntile_px = 24\n'
line_ends = pytest.mark.parametrize("end", ["\n", "\r\n", "\r"], ids=["LF", "CRLF", "CR"])


def rewritten(change=lambda row: row, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(map(change, csv.reader(io.StringIO(LOG))))
    return text.getvalue()


def saved(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("clean"), "log.csv", LOG)


@pytest.fixture(scope="module")
def clean(log):
    assert len(replay(log, topic="attention")) > 3
    return run("replay", log)


LOGS = {
    "excel.csv": ("\ufeff" + rewritten()),
    "semicolons.csv": "sep=;\r\n" + rewritten(delimiter=";"),
    "unicode.txt": rewritten(delimiter="\t").encode("utf-16"),
    "old-mac.csv": LOG.replace("\n", "\r"),
    "titled.csv": "Session 1\n\n" + HEADER.upper() + "".join(ROWS[:9]) + ",,,\n\n" + HEADER + "".join(ROWS[9:]).strip(),
    "reordered.csv": rewritten(lambda row: ["", *row[::-1]], quoting=csv.QUOTE_ALL),
    "floats.csv": LOG.replace(",1,1,", ",1.0,1.0,").replace(",,,,", ",[],NaN,nan,"),
    "numpy.csv": re.sub(r"\((\d+), (\d+)\)", r"(np.int64(\1), np.int64(\2))", LOG),
    "packed.CSV.GZ": gzip.compress(LOG.encode()),
}


@pytest.mark.parametrize("name", LOGS)
def test_a_log_saved_another_way_gives_the_same_predictions(tmp_path, clean, name):
    assert run("replay", saved(tmp_path, name, LOGS[name])) == clean


def with_row(number, row):
    return "".join([HEADER, *ROWS[:number], row, *ROWS[number + 1 :]])


BAD_LOGS = {
    "line 1: no column is named beans": LOG.replace("beans", "dots"),
    "a header but no rows": HEADER,
    "no header line": "".join(ROWS),
    'line 5, column ifscared1: "7" is not a ghost mode': with_row(3, ROWS[3].replace(",1,1,", ",7,1,")),
    "line 5, column beans": with_row(3, ROWS[3].replace(')]"', '), ..."')),
    "line 5, column origin_index": with_row(3, ROWS[2]),
    "line 9, column origin_index": "Session 1\n\n" + with_row(3, "\n\n" + ROWS[2]),
    "line 32, column file": with_row(30, ROWS[3]),
    "line 41: the row has 8 cells": LOG[:-40],
    "line 5: Pac-Man at [0, 0] is inside a wall": with_row(3, re.sub(r"\(.*?\)", "(1, 3)", ROWS[3], count=1)),
}


@line_ends
@pytest.mark.parametrize("cause", BAD_LOGS)
def test_a_bad_log_is_refused_with_its_line(tmp_path, cause, end):
    assert cause in refusal("replay", saved(tmp_path, "log.csv", BAD_LOGS[cause].replace("\n", end)))


@line_ends
def test_a_bad_maze_is_refused_with_its_line(tmp_path, end):
    maze = saved(tmp_path, "maze.txt", end.join(["", *MAZE[:3], " ", MAZE[3] + "#", *MAZE[4:]]))
    assert "line 6: row 4 of the maze has 29 tiles" in refusal("serve", "--check", "--maze", maze)


def test_a_log_of_another_year_names_its_maze(data):
    assert "it fits --maze omega-2018" in refusal("replay", data / "pacman/omega-2018.csv.gz")


def test_a_config_saved_another_way_means_the_same(tmp_path, log, clean):
    saved(tmp_path, "my maze.txt", "\ufeff" + " \r\n".join(MAZE) + "\r\n\r\n")
    expected = run("replay", log, "--config", saved(tmp_path, "rig.toml", CONFIG))
    assert expected != clean
    for content in [
        "\ufeff" + CONFIG.replace("\n", "\r\n"),
        CONFIG.replace("\n", "\r"),
        CONFIG.encode("utf-16"),
        CONFIG.replace('"2019"', "2019").replace("24", "24.0"),
        CONFIG.replace("2019", "my maze.txt"),
    ]:
        assert run("replay", log, "--config", saved(tmp_path, "rig.toml", content)) == expected


@pytest.mark.parametrize(
    ("content", "causes"),
    [
        (CONFIG.replace("tile_px", "tile_size"), ["line 7", "unknown field `tile_size`"]),
        (CONFIG.replace("24", '"24"'), ["line 7", "invalid type"]),
        (CONFIG.replace('"2019"', "“2019”"), ["line 3"]),
        (CONFIG.replace("24", "0"), ["screen.tile_px is 0"]),
        (CONFIG + "[sockets]\nallow = ['rig-pc']\n", ["line 9", "not an IP address"]),
        (CONFIG + "[task]\np_r = 75\n", ["[task]", "p_r is 75"]),
        (CONFIG.replace("2019", "short.txt"), ["short.txt", "row 32 of the maze has 27 tiles"]),
    ],
)
@line_ends
def test_a_bad_config_is_refused_with_its_cause(tmp_path, content, causes, end):
    saved(tmp_path, "short.txt", "\n".join(MAZE)[:-1])
    message = refusal("serve", "--check", "--config", saved(tmp_path, "rig.toml", content.replace("\n", end)))
    assert all(cause in message for cause in causes), message


def test_the_documented_defaults_are_the_defaults(serve, tmp_path):
    [text] = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.DOTALL)
    documented, default = (
        serve(*flags).ask("describe")["config"] | {"sockets": None}
        for flags in (["--config", saved(tmp_path, "rig.toml", text)], [])
    )
    assert documented == default
