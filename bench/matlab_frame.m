% What a frame of the lab's game costs the task's loop: sendFrame with the task's structs converted for it, against
% LabGame. The two take turns on the same made-up play, so their ratio holds on a busy machine too.
%
% Start `gazecast serve`, and then from the root of the repository:
%     octave-cli --path clients/matlab bench/matlab_frame.m
% $GAZECAST_CONTROL names another daemon than the default.

FRAMES = 600;
FRAME_S = 1 / 60;
FRAMES_IN_A_TURN = 50;
ORIGIN_PX = [610, 90];

% The 2019 maze as the task writes it, with 88 pellets. Pac-Man paces the long corridor of row 9.
rows = strsplit(strtrim(fileread(fullfile(fileparts(mfilename('fullpath')), '..', 'mazes', '2019.txt'))));
board = [repmat('_', 1, 56), strrep(strrep([rows{:}], '#', '|'), '.', ' '), repmat('_', 1, 56)];
pellets = find(board == ' ', 88, 'last');
board(pellets) = '.';
gameMap = struct('currentTiles', board);
place = @(x, y) struct('tile', struct('x', floor(x / 25) + 1, 'y', floor(y / 25) + 1), ...
    'pixel', struct('x', x, 'y', y), 'mode', 0, 'scared', false);
energizer = struct('count', 0, 'duration', 840, 'flashes', 5, 'flashInterval', 14, 'pointsFramesLeft', 0);

lab = gazecast.LabGame();
gc = lab.client;
names = {'sendFrame', 'LabGame.frame', 'sendGaze, 17 samples', 'latest, nothing new', 'latest, a prediction'};
costsMs = NaN(2 * FRAMES, numel(names));
for frame = 1:2 * FRAMES
    frameStart = tic;
    t = frame * FRAME_S;
    turn = ceil(frame / FRAMES_IN_A_TURN);
    x = 37 + abs(mod(frame, 1200) - 600);
    pacMan = place(x, 212);
    ghosts = [place(x, 812), place(699 - x, 812)];
    % As in play, a pellet goes and the joystick moves about once a tile.
    step = floor(frame / 25);
    gameMap.currentTiles = board;
    gameMap.currentTiles(pellets(1 + mod(step, 88))) = ' ';
    joystick = (1:4) == 1 + mod(step, 4);

    started = tic;
    if mod(turn, 2)
        grid = reshape(gameMap.currentTiles, 28, 36);
        [pelletX, pelletY] = find(grid == '.');
        [energizerX, energizerY] = find(grid == 'o');
        tiles = [ghosts.tile];
        pixels = [ghosts.pixel];
        gc.sendFrame(t, sprintf('1-%d', turn), [pacMan.tile.x, pacMan.tile.y], 'game', 1, ...
            'ghosts', [tiles.x; tiles.y].', 'modes', {'normal', 'normal'}, 'joystick', find(joystick), ...
            'pellets', [pelletX, pelletY], 'energizers', [energizerX, energizerY], ...
            'pacmanPx', [pacMan.pixel.x, pacMan.pixel.y] + ORIGIN_PX, 'ghostsPx', [pixels.x; pixels.y].' + ORIGIN_PX);
        costsMs(frame, 1) = 1000 * toc(started);
    else
        lab.frame(t, 1, turn, gameMap, pacMan, ghosts, 2, energizer, joystick);
        costsMs(frame, 2) = 1000 * toc(started);
    end

    started = tic;
    gc.sendGaze(t - FRAME_S * (16:-1:0) / 17, ORIGIN_PX(1) + x + zeros(1, 17), 302 + zeros(1, 17), 'clock', 'game');
    costsMs(frame, 3) = 1000 * toc(started);

    started = tic;
    seen = gc.latest();
    costsMs(frame, 4 + ~isempty(seen)) = 1000 * toc(started);
    pause(max(0, FRAME_S - toc(frameStart)));
end
gc.flush();
status = gc.status();
assert(gc.dropped == 0 && status.inputs.game.rejected == 0, 'frames were lost, so the times are not of real work');

fprintf('%-24s %8s %8s %8s %6s\n', 'ms in each call', 'median', 'mean', 'p99', 'calls');
summary = zeros(numel(names), 2);
for k = 1:numel(names)
    ms = sort(costsMs(~isnan(costsMs(:, k)), k));
    summary(k, :) = [median(ms), mean(ms)];
    fprintf('%-24s %8.2f %8.2f %8.2f %6d\n', names{k}, summary(k, :), ms(ceil(0.99 * end)), numel(ms));
end
fprintf('%-24s %8.2f %8.2f\n', 'LabGame / sendFrame', summary(2, :) ./ summary(1, :));
