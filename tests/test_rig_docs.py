"""Runs the code of the pages on rigs, clients and the EyeLink against the real daemon."""

import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest

from harness import PATIENCE_S, ROOT, run, until
from rigs import environment, octave, stop_and_load

#: What the pages take a task to have already. Pac-Man comes to a junction in each of three trials, and a frame
#: there lasts until its prediction has been published.
TASKS = {
    "python": """
import sys, time, types
import gazecast, pylink
sys.modules["psychopy"] = types.SimpleNamespace(core=types.SimpleNamespace(getTime=time.monotonic))
tracker = pylink.EyeLink(items=[(200, pylink.Sample(ms, left=(760, 300, 900))) for ms in range(5000, 6000)])
class Game:
    steps, ghosts, pellets = -1, [((8, 6), "normal"), ((6, 9), "scared")], [(6, 4)]
    onlooker = gazecast.Client(timeout=30)
    def step(self):
        if self.steps % 4 == 1 and "seen" in globals():
            assert self.onlooker.latest(30)
        self.steps += 1
        self.trial, self.pacman = self.steps // 4, (4 + (self.steps % 4 > 0), 6)
        return self.steps < 12
    def draw(self): pass
game, win = Game(), types.SimpleNamespace(flip=lambda: (tracker.arrive(17), time.sleep(1 / 60)))
def stimulate(): print("stimulated")
""",
    "matlab": """1;
function t = GetSecs(), t = time(); end
function t = Screen(varargin)
    persistent ms = 5000;
    Eyelink('Arrive', [ms + (0:16); 700 * ones(30, 17)]);
    ms = ms + 17;
    pause(1 / 60);
    t = GetSecs();
end
function game = stepAndDraw(game, win)
    if mod(game.steps, 4) == 1 && evalin('base', 'exist(''seen'', ''var'')')
        assert(~isempty(game.onlooker.latest(30)));
    end
    game.steps = game.steps + 1;
    game.trial = floor(game.steps / 4);
    game.pacman = [5 + (mod(game.steps, 4) > 0), 9];
    game.isOn = game.steps < 11;
end
function stimulate(), disp('stimulated'); end
win = 10;
game = struct('isOn', true, 'steps', -1, 'ghosts', [9 9; 7 12], 'modes', [1 4], 'pellets', [7 7]);
game.onlooker = gazecast.Client('timeout', 30);
""",
}
FLUSH = {"python": "\ncast.flush()", "matlab": "\ngc.flush();"}
languages = pytest.mark.parametrize("language", TASKS)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


def command(page, start):
    """The arguments of the page's one shell command that starts so."""
    (line,) = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith(start)]
    return shlex.split(line, comments=True)[len(start.split()) :]


def execute(language, script, daemon, folder):
    if language == "matlab":
        return octave(script, daemon, folder)[0]
    options = {"cwd": folder, "env": environment(daemon), "text": True, "timeout": 4 * PATIENCE_S}
    return subprocess.check_output([sys.executable, "-c", script], **options)


@pytest.fixture
def daemon(serve, tmp_path):
    """Started as the page says, but on free ports."""
    (config,) = blocks("your-rig.md", "toml")
    (tmp_path / "rig.toml").write_text(config)
    return serve(*command("your-rig.md", "gazecast serve"), cwd=tmp_path)


def export(folder):
    run("export", *command("your-rig.md", "gazecast export"), cwd=folder)
    return pd.read_csv(folder / "day1.csv")


@languages
def test_from_nothing_to_a_rig_s_first_prediction(language, daemon, tmp_path):
    first, loop = blocks("your-rig.md", language)
    junction = {"python": r"\(6, 6\)", "matlab": r"\(7, 9\)"}[language]
    assert re.match(rf"at {junction} he will go (up|down|left|right), ", execute(language, first, daemon, tmp_path))

    assert 8 <= len(re.findall(r"[#%] \+$", loop, re.MULTILINE)) <= 10
    # Every model passes this threshold.
    assert loop.count("> 0.3") == 1
    output = execute(language, TASKS[language] + loop.replace("> 0.3", "> 0") + FLUSH[language], daemon, tmp_path)
    day, table = stop_and_load(daemon, tmp_path / "day1.mcap"), export(tmp_path)
    assert (len(day.frames), len(day.gaze), len(day.rejected), len(table)) == (14, 12 * 17, 0, 4)
    assert (table.event_label == "stimulate").sum() == output.count("stimulated") > 0


@languages
def test_the_reference(language, daemon, serve, tmp_path):
    *live, loading = blocks("clients.md", language)
    output = execute(language, "\n".join(live), daemon, tmp_path)
    assert output.splitlines()[1] in ("True 1", "1 1")
    day = stop_and_load(daemon, tmp_path / "day1.mcap")
    assert (len(day.rejected), len(day.focus), day.attention.tag[0]) == (0, 3, {"block": 2})
    assert float(output.split()[2]) == pytest.approx(day.attention.forecast[0][6, 6], rel=1e-4)
    export(tmp_path)
    output = execute(language, "import gazecast\n" * (language == "python") + loading, serve(), tmp_path)
    assert output.split() == ["7", "9"] if language == "matlab" else "targets_ghost1" in output


@languages
def test_the_bridges(language, daemon, tmp_path):
    execute(language, TASKS[language] + "\n".join(blocks("eyelink.md", language)) + FLUSH[language], daemon, tmp_path)
    day = stop_and_load(daemon, tmp_path / "day1.mcap")
    assert (day.gaze.t * 1000).round().tolist() == list(range(5000, 5000 + 12 * 17))
    assert day.sync.tracker_t.between(5, 5.3).all() and len(day.sync) > 0


def test_the_broadcast_command(daemon, tmp_path):
    (tmp_path / "made-up.asc").write_text("".join(f"{ms} 1 2 3 4 5 6\n" for ms in range(20)))
    settings = environment(daemon, PYLINK_ASC="made-up.asc", PYLINK_CALLS="calls")
    arguments = [word.replace("TRACKER_ADDRESS", "127.0.0.1") for word in command("eyelink.md", "gazecast-eyelink")]
    with subprocess.Popen(
        [sys.executable, "-m", "gazecast.broadcast", *arguments], cwd=tmp_path, env=settings
    ) as bridge:
        try:
            until(lambda: daemon.ask("ping")["taken"]["gaze"] == 3)
        finally:
            bridge.terminate()
    assert stop_and_load(daemon, tmp_path / "day1.mcap").gaze.x.tolist() == [1] * 20
