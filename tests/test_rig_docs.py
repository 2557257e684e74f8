"""Runs the code of the pages on rigs, clients and the EyeLink against the real daemon."""

import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest

from harness import PATIENCE_S, ROOT, run, until
from rigs import environment, octave, stop_and_load

#: What the pages take a task to have already. Pac-Man comes to a junction in each of three trials, and a ghost appears
#: beside gaze. A frame lasts until the one before has been answered.
TASKS = {
    "python": """
import sys, time, types
import gazecast, pylink
sys.modules["psychopy"] = types.SimpleNamespace(core=types.SimpleNamespace(getTime=time.monotonic))
tracker = pylink.EyeLink(items=[(200, pylink.Sample(ms, left=(760, 300, 900))) for ms in range(5000, 6000)])
class Game:
    steps, pellets = -1, [(6, 4)]
    def step(self):
        self.steps += 1
        self.ghosts = [((7, 6), "normal") if self.steps % 4 > 1 else None, ((6, 9), "scared")]
        self.trial, self.pacman = self.steps // 4, (4 + (self.steps % 4 > 0), 6)
        return self.steps < 12
    def draw(self): "trigger" in globals() and cast.flush()
game, win = Game(), types.SimpleNamespace(flip=lambda: (tracker.arrive(17), time.sleep(1 / 60)))
def stimulate(): print("stimulated")
""",
    "matlab": """1;
function t = GetSecs(), t = time(); end
function t = Screen(command, varargin)
    persistent ms = 5000;
    t = GetSecs();
    if strncmp(command, 'Async', 5), return, end
    Eyelink('Arrive', [ms + (0:16); 760 * ones(14, 17); 300 * ones(16, 17)]);
    ms = ms + 17;
    pause(1 / 60);
    t = GetSecs();
end
function game = stepAndDraw(game, win)
    evalin('base', 'if exist(''trigger'', ''var''), gc.flush(); end');
    game.steps = game.steps + 1;
    game.ghosts = [ifelse(mod(game.steps, 4) > 1, [8 9], [NaN NaN]); 7 12];
    game.trial = floor(game.steps / 4);
    game.pacman = [5 + (mod(game.steps, 4) > 0), 9];
    game.isOn = game.steps < 11;
end
function stimulate(), disp('stimulated'); end
win = 10;
game = struct('isOn', true, 'steps', -1, 'modes', [1 4], 'pellets', [7 7]);
""",
}
#: The same for a task that is not Pac-Man. A prey comes and goes beside gaze, until the rig has stimulated twice.
HUNTS = {
    "python": """
import time, types
stimulations = []
class Task:
    steps, trial = 0, "hunt"
    def step(self):
        self.steps += 1
        places = {"hunter": 900, "prey": 960 if self.steps % 8 > 3 else float("nan")}
        self.animals = [types.SimpleNamespace(name=kind + " 1", kind=kind, x=x, y=500) for kind, x in places.items()]
        return len(stimulations) < 2 and self.steps < 600
    def draw_and_flip(self):
        time.sleep(1 / 60)
        return self.steps / 60
task = Task()
tracker = types.SimpleNamespace(new_samples=lambda: ([task.steps / 60 - 0.001], [900], [500]))
def stimulate(): stimulations.append(1)
""",
    "matlab": """1;
function [task, t] = stepDrawAndFlip(task)
    task.steps = task.steps + 1;
    task.x = [900, ifelse(mod(task.steps, 8) > 3, 960, NaN)];
    task.isOn = evalin('base', 'stimulations') < 2 && task.steps < 600;
    pause(1 / 60);
    t = task.steps / 60;
end
function [times, x, y] = newSamples(tracker), [times, x, y] = deal(evalin('base', 't') - 0.001, 900, 500); end
function stimulate(), evalin('base', 'stimulations++;'); end
[tracker, stimulations] = deal(1, 0);
task = struct('isOn', true, 'steps', 0, 'trial', 'hunt', 'y', [500 500]);
[task.names, task.kinds] = deal({'hunter 1', 'prey 1'}, {'hunter', 'prey'});
""",
}
#: The eye goes to a prey 0.3 s into every 0.8 s, and takes 60 ms. The clocks move only at a flip.
GLANCES = {
    "python": """
import types, pylink
def x_px(ms):
    u = min(1, max(0, (ms % 400 - 300) / 60))
    progress = 10 * u**3 - 15 * u**4 + 6 * u**5
    return 600 + 600 * (progress if ms % 800 < 400 else 1 - progress) + 0.3 * (ms * 7 % 5)
tracker = pylink.EyeLink(items=[(200, pylink.Sample(ms, left=(x_px(ms), 500, 900))) for ms in range(8001, 24000)])
def now(): return tracker.now_ms / 1000
class Task:
    trial, frame_s, swapped = 1, 0.01, None
    animals = [types.SimpleNamespace(name=k + " 1", kind=k, x=x, y=500) for k, x in [("hunter", 600), ("prey", 1200)]]
    def step(self): return tracker.coming and self.swapped != "prey 1"
    def draw_and_flip(self):
        tracker.arrive(10)
        return now()
    def swap(self, name): self.swapped = name
task = Task()
""",
    "matlab": """1;
function t = GetSecs(), t = Eyelink('TrackerTime'); end
function [task, t] = stepDrawAndFlip(task)
    ms = task.ms + (1:10);
    task.ms = ms(end);
    u = min(1, max(0, (mod(ms, 400) - 300) / 60));
    progress = abs((mod(ms, 800) >= 400) - (10 * u .^ 3 - 15 * u .^ 4 + 6 * u .^ 5));
    Eyelink('Arrive', [ms; ones(14, 1) * (600 + 600 * progress + 0.3 * mod(ms * 7, 5)); 500 * ones(16, 10)]);
    task.isOn = task.ms < 24000;
    t = GetSecs();
end
function task = swap(task, name), task.isOn = ~strcmp(name, 'prey 1'); end
task = struct('isOn', true, 'ms', 8000, 'trial', 1, 'frameS', 0.02, 'x', [600 1200], 'y', [500 500]);
[task.names, task.kinds] = deal({'hunter 1', 'prey 1'}, {'hunter', 'prey'});
""",
}
FLUSH = {"python": "\ncast.flush()", "matlab": "\ngc.flush();"}
languages = pytest.mark.parametrize("language", TASKS)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


def commands(page, start):
    """The arguments of each of the page's shell commands that start so."""
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith(start)]
    return [shlex.split(line, comments=True)[len(start.split()) :] for line in lines]


def command(page, start):
    (arguments,) = commands(page, start)
    return arguments


def eager(loop):
    """A page's loop, with a threshold that any model passes, and with patience for a slow machine."""
    assert 8 <= len(re.findall(r"[#%] \+$", loop, re.MULTILINE)) <= 11
    assert loop.count("0.3)") == 1
    return patient(loop.replace("0.3)", "0.01)"))


def patient(script):
    script = script.replace("outlooks=True", "outlooks=True, outlook_max_age_s=60")
    return script.replace("'outlooks', true", "'outlooks', true, 'outlookMaxAgeS', 60")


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
    first, loop, *_ = blocks("your-rig.md", language)
    junction = {"python": r"\(6, 6\)", "matlab": r"\(7, 9\)"}[language]
    assert re.match(rf"at {junction} he will go (up|down|left|right), ", execute(language, first, daemon, tmp_path))

    output = execute(language, TASKS[language] + eager(loop) + FLUSH[language], daemon, tmp_path)
    day, table = stop_and_load(daemon, tmp_path / "day1.mcap"), export(tmp_path)
    assert (len(day.frames), len(day.gaze), len(day.rejected), len(table)) == (14, 12 * 17, 0, 4)
    assert (table.event_label == "stimulate").sum() == output.count("stimulated") == len(day.events) > 0


@languages
def test_from_any_task_to_its_first_trigger(language, serve, tmp_path):
    (config,) = blocks("any-task.md", "toml")
    (tmp_path / "rig.toml").write_text(config)
    daemon = serve(*command("any-task.md", "gazecast serve"), cwd=tmp_path)
    loop, _ = blocks("any-task.md", language)
    execute(language, HUNTS[language] + eager(loop) + FLUSH[language], daemon, tmp_path)
    day = stop_and_load(daemon, tmp_path / "day1.mcap")
    assert (len(day.rejected), day.events.label.tolist()) == (0, ["stimulate"] * 2)
    acted_on = day.outlooks.query("s == 0.25").set_index("frame_seq").loc[[data["frame"] for data in day.events.data]]
    assert (acted_on.kinds_prey >= 0.01).all() and acted_on.now_object.tolist() == ["hunter 1"] * 2

    assert "0.25 s" in run("eval", *command("any-task.md", "gazecast eval"), cwd=tmp_path)
    for arguments in commands("any-task.md", "gazecast export"):
        run("export", *arguments, cwd=tmp_path)
    assert set(pd.read_csv(tmp_path / "chances.csv").kind) == {"hunter", "prey"}
    events = pd.read_csv(tmp_path / "events.csv")
    assert (events.exclude_to_t - events.t).tolist() == pytest.approx([0.5, 0.5])


@languages
def test_a_first_change_during_a_saccade(language, serve, tmp_path):
    (config,) = blocks("any-task.md", "toml")
    (tmp_path / "rig.toml").write_text(config)
    daemon = serve(*command("any-task.md", "gazecast serve"), cwd=tmp_path)
    _, loop = blocks("any-task.md", language)
    assert len(re.findall(r"[#%] \+$", loop, re.MULTILINE)) <= 11
    execute(language, GLANCES[language] + loop + FLUSH[language], daemon, tmp_path)
    day = stop_and_load(daemon, tmp_path / "day1.mcap")
    assert (len(day.rejected), day.events.label.tolist()) == (0, ["swap"])
    assert 0 <= day.events.data[0]["left_s"] < 0.1
    assert 0.3 < day.events.t[0] % 0.8 < 0.39, "the eye was on its way to the prey"


@languages
def test_the_reference(language, daemon, serve, tmp_path):
    *live, loading = blocks("clients.md", language)
    output = execute(language, patient("\n".join(live)), daemon, tmp_path)
    _, outlook_line, health_line, *_ = output.splitlines()
    assert health_line in ("True 1", "1 1")
    assert 0 < float(outlook_line.split()[1]) < 1
    day = stop_and_load(daemon, tmp_path / "day1.mcap")
    assert (len(day.rejected), len(day.focus), day.attention.tag[0]) == (0, 3, {"block": 2})
    assert float(output.split()[3]) == pytest.approx(day.attention.forecast[0][6, 6], rel=1e-4)
    export(tmp_path)
    output = execute(language, "import gazecast\n" * (language == "python") + loading, serve(), tmp_path)
    assert output.split() == ["7", "9"] if language == "matlab" else "targets_ghost1" in output


@languages
def test_the_bridges(language, daemon, tmp_path):
    *once_a_frame, at_once = blocks("eyelink.md", language)
    again = {"python": "game.steps = -1\n", "matlab": "Screen('Flip', win);\n"}[language]
    # The thread may not have had its turn since the last flip.
    rest = "eyes.forward()" + ";" * (language == "matlab")
    script = "\n".join([TASKS[language], *once_a_frame, again, at_once, rest, FLUSH[language]])
    execute(language, script, daemon, tmp_path)
    day = stop_and_load(daemon, tmp_path / "day1.mcap")
    flips = {"python": 24, "matlab": 13}[language]
    assert sorted((day.gaze.t * 1000).round()) == list(range(5000, 5000 + flips * 17))
    assert day.sync.tracker_t.between(5, 5.5).all() and len(day.sync) > 0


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
