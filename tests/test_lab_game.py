"""The lab's running task, through `gazecast.LabGame` under Octave, against the real daemon."""

import json
import signal
import subprocess

import pytest

from harness import PATIENCE_S, ROOT, replay
from rigs import octave, start_octave, stop_and_load
from test_rig_docs import blocks

#: Made-up globals of the task, on the 2019 maze. `show` sends them as the next frame.
TASK = f"""1;
function tell(value), printf('%s\\n', jsonencode(value)); fflush(stdout); end
function message = failure(action)
    message = 'no error';
    try, action(); catch problem, message = problem.message; end
end
function actor = at(x, y, mode = 0, scared = false)
    actor = struct('tile', struct('x', x, 'y', y), 'pixel', struct('x', 25 * x - 13, 'y', 25 * y - 13), ...
        'mode', mode, 'scared', scared);
end
function gameMap = put(gameMap, x, y, symbol), gameMap.currentTiles(x + 28 * (y - 1)) = symbol; end
function show()
    evalin('base', ['t += 1 / 60; [~, seq] = lab.frame(t, current_round, used_trial, gameMap, pacMan, ghosts, ', ...
        'ghostNumber, energizer, joystick, rewd);']);
end
function approach(), evalin('base', 'used_trial++; pacMan = at(5, 9); show(); pacMan = at(6, 9); show();'); end
rows = strsplit(strtrim(fileread('{ROOT}/mazes/2019.txt')));
tiles = strrep(strrep(strrep([rows{{2:end}}], '#', '|'), '.', ' '), '------', '______');
gameMap.currentTiles = [repmat('_', 1, 84), tiles, repmat('_', 1, 56)];
[t, current_round, used_trial, ghostNumber, joystick, rewd] = deal(0, 3, 1, 2, [], []);
[pacMan, ghosts] = deal(at(5, 9), [at(13, 9), at(15, 19, 4)]);
energizer = struct('count', 0, 'duration', 840, 'flashes', 5, 'flashInterval', 14, 'pointsFramesLeft', 0);
"""
CONNECT = "lab = gazecast.LabGame('timeout', 60); gc = lab.client;\n"
PLAY_FILE = """
lab = gazecast.LabGame('timeout', 60);
lives = load('%s').allGamesData;
for name = fieldnames(lives)(1:2:end).'
    [data, info] = deal(lives.(name{1}), lives.([name{1}, '_info']));
    for column = 1:numel(data.time.vbl)
        [gameMap, pacMan, ghosts, energizer, direction, rewd] = labState(data, column);
        t = data.time.vbl(column);
        if column < numel(data.time.vbl)
            lab.frame(t, info.round, info.trial, gameMap, pacMan, ghosts, 2, energizer, direction, rewd);
        else
            lab.endTrial(t, info.result, gameMap, pacMan, ghosts, rewd);
        end
        %% This is faster than play, which the daemon need not keep up with.
        if mod(column, 100) == 0, lab.client.flush(); end
    end
end
lab.client.flush();
assert(lab.client.dropped, 0);
"""


@pytest.fixture
def play(serve, tmp_path):
    """Runs a script, and gives what it told and the daemon's recording, in which nothing may have been refused."""

    def run(script, *flags):
        daemon = serve("--record", tmp_path / "day.mcap", *flags)
        output, _ = octave(script, daemon, tmp_path)
        day = stop_and_load(daemon, tmp_path / "day.mcap")
        assert len(day.rejected) == 0, day.rejected
        return [json.loads(line) for line in output.splitlines()], day

    return run


def column(day, name):
    return day.frames[name].astype(object).fillna("").tolist()


def test_the_lab_s_file_gives_the_choices_of_its_log(data, play):
    _, day = play(PLAY_FILE % (data / "lab-task/two-ghosts.mat"))
    expected = replay(data / "lab-task/two-ghosts.csv.gz", topic="attention")
    choices = day.attention[[f"choice_{way}" for way in ("up", "down", "left", "right")]].values.tolist()
    assert (len(day.frames), len(expected)) == (3002, 21)
    assert choices == [pytest.approx(message["choice"], abs=1e-6) for message in expected]


def test_the_t_mazes_give_intents(data, play):
    _, day = play(PLAY_FILE % (data / "lab-task/t-maze.mat"))
    intents = day.outlooks.dropna(subset="intent_up").groupby("trial").last()
    assert intents[["junction_x", "junction_y"]].values.tolist() == [[13, 15], [13, 16]]
    assert (intents.intent_up["1-1"], intents.intent_left["2-1"]) == (0, 0), "those are walls"
    assert day.frames.groupby("trial").phase.last().tolist() == ["won", "aborted"]


def test_an_eaten_ghost_stays_beaten_and_a_melon_a_melon(play):
    script = """
    for mode = 0:5, ghosts = [at(13, 9, mode), at(15, 19, mode, true)]; show(); end
    ghosts(2).mode = 0;
    for count = [700, 701], energizer.count = count; show(); end
    energizer.pointsFramesLeft = 1; ghostNumber = 1; ghosts(1) = at(14, 20, 3); show();
    energizer.pointsFramesLeft = 0; ghostNumber = 0;
    gameMap = put(put(put(gameMap, 7, 7, '.'), 27, 33, '.'), 2, 5, 'o');
    sticks = {struct('up', 0, 'down', 1, 'left', 0, 'right', 0), [0 0 1 0], 'Right', [1 0 1 0], logical([1 0 0 0])};
    for k = 1:5
        gameMap = put(gameMap, 7, 12, 'CSOAM'(k));
        [joystick, rewd] = deal(sticks{k}, struct('reward', 3 * k, 'magdot', 3));
        show();
    end
    gameMap = put(put(gameMap, 7, 12, ' '), 7, 7, ' ');
    ghostNumber = 2; pacMan = at(-1, 18); ghosts(1) = at(30, 18); show();
    gc.flush();
    """
    _, day = play(TASK + CONNECT + script)
    assert column(day, "ghost1_mode")[:6] == ["normal", "beaten", "beaten", "beaten", "normal", "normal"]
    assert column(day, "ghost2_mode")[:9] == ["scared", *["beaten"] * 3, *["scared"] * 3, "flashing", ""]
    assert column(day, "phase") == ["playing"] * 8 + ["frozen"] + ["playing"] * 6
    assert day.frames.loc[8, ["ghost1_x", "ghost1_y"]].tolist() == [13, 16], "in the house, not the wall under it"
    assert column(day, "fruit_kind")[8:] == ["", "cherry", "strawberry", "orange", "apple", "melon", ""]
    assert column(day, "joystick")[8:14] == ["", "down", "left", "right", "", "up"]
    assert column(day, "juice")[8:14] == ["", 2, 4, 6, 8, 10]
    melon, tunnel = day.frames.iloc[-2], day.frames.iloc[-1]
    assert (melon.fruit_x, melon.fruit_y, melon.energizers.tolist()) == (6, 9, [[1, 2]])
    assert (melon.pellets.tolist(), tunnel.pellets.tolist()) == ([[6, 4], [26, 30]], [[26, 30]])
    assert (tunnel.pacman_x, tunnel.ghost1_x, tunnel.trial, tunnel.game) == (-2, 29, "3-1", 3)


def test_pixels_endings_and_mistakes(play, tmp_path):
    (tmp_path / "rig.toml").write_text("[screen]\norigin_px = [100, 200]\ntile_px = 50\n")
    script = """
    lab.endTrial(0, -1, gameMap, pacMan, ghosts);
    for ending = {0, 1, 2, -1, 'died'}
        approach();
        lab.endTrial(t, ending{1}, gameMap, pacMan, ghosts);
    end
    ghosts(1) = at(7, 9); approach();
    seen = gc.waitFor(seq, 60);
    tell({seen.junction, size(seen.condensed)});
    lab.endTrial(t, 1, gameMap, pacMan, ghosts);
    gc.flush();
    send = @(gameMap, ghosts, stick) failure(@() lab.frame(t, 1, 1, gameMap, pacMan, ghosts, 1, energizer, stick));
    tell({send(gameMap, ghosts, 2), send(gameMap, at(5, 9, 6), []), send(put(gameMap, 5, 9, '?'), ghosts, []), ...
        send(struct('currentTiles', ' '), ghosts, []), failure(@() lab.endTrial(t, 3, gameMap, pacMan, ghosts)), ...
        failure(@() gazecast.LabGame('origin', [0 0])), ...
        failure(@() gc.sendFrame(t, 1, [5 9], 'ghosts', [5 9], 'modes', 0)), ...
        failure(@() gc.sendFrame(t, 1, [5 9], 'fruit', [5 9], 'fruitKind', 2))});
    """
    (seen, mistakes), day = play(TASK + CONNECT + script, "--config", tmp_path / "rig.toml")
    assert seen == [[7, 9], [32, 28]], "the board is the built-in maze, for which there is a condensed model"
    assert column(day, "phase")[2::3] == ["won", "aborted", "aborted", "aborted", "died", "died"]
    first = day.frames.iloc[0]
    assert (first.pacman_px_x, first.pacman_px_y, first.ghost1_px_x) == (100 + 224, 200 + 324, 100 + 624)
    causes = ["joystick is", "from 0 to 5", "has '?'", "1008", "result is", "origin", "running task", "running task"]
    assert [cause for cause, mistake in zip(causes, mistakes, strict=True) if cause not in mistake] == []


def test_no_frame_overtakes_its_maze_in_a_day_of_many(play):
    # Each maze is one short corridor with no junction, where all the others have wall.
    script = """
    ghostNumber = 0;
    for current_round = 1:70
        [x, y] = deal(2 + 4 * mod(current_round, 5), 4 + floor(current_round / 5));
        gameMap.currentTiles = repmat('|', 1, 1008);
        gameMap = put(gameMap, x + (0:2), y, ' ');
        pacMan = at(x, y); show(); show();
        lab.endTrial(t, 0, gameMap, pacMan, ghosts);
        if mod(current_round, 10) == 0, gc.flush(); end
    end
    tell(gc.dropped);
    """
    (dropped,), day = play(TASK + CONNECT + script)
    assert (dropped, day.frames.seq.tolist()) == (0, list(range(1, 211)))


def test_a_refused_maze_is_told_and_a_task_that_starts_again_takes_a_new_name(play):
    script = """
    board = gameMap;
    gameMap.currentTiles(:) = '|'; show(); gc.flush();
    tell({gc.dropped, gc.warnings(){end}});
    gameMap = board; show(); gc.flush();
    lab = gazecast.LabGame(gc); show(); gc.flush();
    lab = gazecast.LabGame(gc); show(); gc.flush();
    """
    ((dropped, warning),), day = play(TASK + CONNECT + script)
    assert (dropped, len(day.frames)) == (1, 3) and "no corridor" in warning
    assert day.frames.maze[1] != day.frames.maze[2]


def test_play_goes_on_through_a_stall_and_a_restart(serve, tmp_path):
    script = """
    tell('connected'); input('');
    for k = 1:130, show(); end
    tell(gc.dropped); input('');
    for k = 1:30, show(); end
    lab.endTrial(t, 0, gameMap, pacMan, ghosts);
    tell(gc.dropped); input('');
    seen = [];
    while isempty(seen), approach(); seen = gc.waitFor(seq, 0.5); end
    tell({seen.junction, gc.restarts(), gc.status().inputs.game.rejected});
    """
    daemon = serve()
    with start_octave(TASK + CONNECT + script, daemon, tmp_path, stdin=subprocess.PIPE) as process:

        def go_on():
            print("0", file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        try:
            assert process.stdout.readline() == '"connected"\n', process.stderr.read()
            daemon.process.send_signal(signal.SIGSTOP)
            assert go_on() == 10, "the newest 120 are held for the maze"
            daemon.close()
            assert go_on() == 161
            serve(endpoints=daemon.endpoints)
            output, warnings = process.communicate("0\n", timeout=4 * PATIENCE_S)
        finally:
            process.kill()
    assert json.loads(output) == [[7, 9], 1, 0], warnings
    assert "failed: java." in warnings, "a daemon that is killed with a request unread resets its connection"


def test_a_socket_s_error_is_given(serve, tmp_path):
    gone = serve()
    gone.close()
    output, _ = octave(TASK + "tell(failure(@() gazecast.LabGame('timeout', 1)));", gone, tmp_path)
    assert "java.net.ConnectException" in output


def test_the_page_s_lines(play):
    (lines,) = [block for block in blocks("your-rig.md", "matlab") if "LabGame" in block]
    assert sum(line.endswith("% +") for line in lines.splitlines()) <= 6
    # Pac-Man steps up to a junction, and stands there until the rig has acted.
    task = """
    function t = GetSecs(), t = evalin('base', 'flips') / 1e4; end
    function t = Screen(varargin)
        Eyelink('Arrive', [5000 + evalin('base', 'flips'); 760 * ones(14, 1); 300 * ones(16, 1)]);
        evalin('base', 'flips++; lab.client.flush();');
        t = GetSecs();
    end
    function isOver = updateAndDraw()
        evalin('base', 'pacMan = at(5 + (flips > 0), 9);');
        isOver = evalin('base', 'exist(''acted'', ''var'') || flips > 500');
    end
    function stimulate(), evalin('base', 'acted = true; tell(seen.junction);'); end
    [win, flips, result, joystick] = deal(10, 0, 0, [1 0 0 0]);
    """
    # A slow machine makes a prediction stale.
    assert lines.count(" && ~seen.stale") == 1
    told, day = play(TASK + task + lines.replace(" && ~seen.stale", "") + "lab.client.flush();")
    assert (told, column(day, "phase")[-1], len(day.gaze)) == ([[7, 9]], "won", len(day.frames) - 1)
