classdef LabGame < handle
    %LABGAME  Sends the Yang lab's Pac-Man task to gazecast, from the task's own structs.
    %   lab = gazecast.LabGame() connects, and takes the options of gazecast.Client. gazecast.LabGame(gc) uses a
    %   client that you have. Call `frame` after each flip, and `endTrial` after the trial's loop. The maze is read
    %   off the board, and given to the daemon whenever its walls change.
    %
    %   See also gazecast.Client, gazecast.EyelinkBridge.

    properties (Constant, Hidden)
        % What the task calls the maze's top left tile, on its grid of 28 by 36.
        ORIGIN = [1, 3]
        % The task draws in a panel with tiles of this size, and the maze starts two rows down it.
        TILE_PX = 25
        MAZE_CORNER_PX = [0; 50]
        PELLET_DROPS = 2
    end

    properties (SetAccess = private)
        % The gazecast.Client, for gaze, events, outlooks and commands.
        client
    end

    properties (Access = private)
        board
        packer
        % What the trial's last frame gave and its ending does not repeat. [] between trials.
        trial = []
    end

    methods
        function self = LabGame(varargin)
            if nargin == 1 && isa(varargin{1}, 'gazecast.Client')
                self.client = varargin{1};
            else
                self.client = gazecast.Client(varargin{:});
            end
            if ~isequal(self.client.origin, self.ORIGIN)
                error('gazecast:option', 'the lab''s game counts tiles from [1 3], so leave the client''s origin out');
            end
            described = self.client.command('describe');
            self.board = gazecast.internal.LabBoard(fieldnames(described.mazes));
            self.packer = gazecast.internal.FramePacker();
        end

        function [seen, seq] = frame(self, t, gameRound, life, gameMap, pacMan, ghosts, ghostNumber, energizer, ...
                joystick, rewd)
            %FRAME  Sends the state that the flip at t seconds showed. It never waits for the daemon.
            %   gameRound, life  the task's current_round and used_trial
            %   joystick         a struct with up, down, left and right, or those four in a vector; a name; or []
            %   rewd             optional: its reward and magdot give the juice, which is otherwise inferred
            %   seen is what the client's `latest` gives: a new prediction, in the lab's tiles, or []. It is looked
            %   for only if you take it. seq is the frame's number, for the client's waitFor and outlookFor.
            if nargin < 10
                joystick = [];
            end
            if nargin < 11
                rewd = [];
            end
            self.trial = struct('round', gameRound, 'life', life, 'ghostNumber', ghostNumber, 'energizer', energizer);
            phase = 'playing';
            if energizer.pointsFramesLeft > 0
                phase = 'frozen';
            end
            seq = self.send(t, phase, gameMap, pacMan, ghosts, pushedDirection(joystick), rewd);
            if nargout > 0
                seen = self.client.latest();
            end
        end

        function endTrial(self, t, result, gameMap, pacMan, ghosts, rewd)
            %ENDTRIAL  Sends the state that the trial's loop left, which no flip showed, and how the trial ended.
            %   result is the task's (0 won, 1 died or paused, 2 did not move, -1 quit), or 'won', 'died' or 'aborted'.
            %   If frames still wait for the daemon to take their maze, it waits up to a second for that.
            if nargin < 7
                rewd = [];
            end
            if isempty(self.trial)
                % The trial was left before its first flip.
                return
            end
            phase = ending(result, pacMan, ghosts(1:self.trial.ghostNumber), self.trial.energizer);
            self.send(t, phase, gameMap, pacMan, ghosts, '', rewd);
            self.trial = [];
            self.client.sendHeld(1);
        end
    end

    methods (Access = private)
        function seq = send(self, t, phase, gameMap, pacMan, ghosts, pushed, rewd)
            board = self.board;
            trial = self.trial;
            board.read(char(gameMap.currentTiles));

            % A column for each actor, Pac-Man first. `ghosts` always has two entries, in play or not.
            count = trial.ghostNumber;
            tiles = zeros(2, 1 + count);
            panelPx = tiles;
            modes = cell(1, count);
            tiles(:, 1) = [pacMan.tile.x; pacMan.tile.y];
            panelPx(:, 1) = [pacMan.pixel.x; pacMan.pixel.y];
            for k = 1:count
                ghost = ghosts(k);
                tiles(:, 1 + k) = board.ghostTile(ghost.tile.x, ghost.tile.y);
                panelPx(:, 1 + k) = [ghost.pixel.x; ghost.pixel.y];
                modes{k} = ghostMode(ghost, trial.energizer);
            end
            tiles = double(tiles) - self.ORIGIN.';

            % screen = origin_px + (panel - maze's corner) * tile_px / 25, by the [screen] of the daemon's config
            geometry = self.client.geometry;
            inMazePx = double(panelPx) - self.MAZE_CORNER_PX;
            screenPx = geometry.origin_px.' + inMazePx * (geometry.tile_px / self.TILE_PX);

            drops = [];
            if ~isempty(rewd) && rewd.magdot > 0
                drops = self.PELLET_DROPS * double(rewd.reward) / double(rewd.magdot);
            end

            label = sprintf('%d-%d', trial.round, trial.life);
            seq = self.client.frameSeq + 1;
            words = [{label, phase, pushed}, modes];
            body = self.packer.pack(seq, t, trial.round, words, tiles, screenPx, drops, board.packed);
            self.client.sendOnMaze(body, t, label, board.maze);
        end
    end
end

function name = ghostMode(ghost, energizer)
% The task's modes are 0 outside, 1 eaten, 2 going home, 3 entering, 4 pacing in the house and 5 leaving it.
if ~any(ghost.mode == 0:5)
    error('gazecast:frame', 'a ghost''s mode in the lab''s task is from 0 to 5, not %s', mat2str(ghost.mode));
elseif ghost.mode >= 1 && ghost.mode <= 3
    name = 'beaten';
elseif ~ghost.scared
    name = 'normal';
elseif floor((energizer.duration - energizer.count) / energizer.flashInterval) <= 2 * energizer.flashes - 1
    name = 'flashing';
else
    name = 'scared';
end
end

function name = pushedDirection(joystick)
% '' at rest, and when two contacts are closed at once, which names no direction.
names = {'up', 'down', 'left', 'right'};
if isstruct(joystick)
    joystick = [joystick.up, joystick.down, joystick.left, joystick.right];
end
if isempty(joystick)
    isPushed = false;
elseif ischar(joystick) || isstring(joystick)
    isPushed = strcmpi(gazecast.internal.joystickName(joystick), names);
elseif numel(joystick) == 4
    isPushed = joystick > 0;
else
    % One number could be the task's dirEnum or the tables' code, which disagree.
    error('gazecast:frame', ['joystick is a struct with up, down, left and right, those four in a vector, ', ...
        'a direction''s name, or []']);
end
name = '';
if sum(isPushed) == 1
    name = names{isPushed};
end
end

function phase = ending(result, pacMan, ghosts, energizer)
if ~isnumeric(result) && any(strcmp(result, {'won', 'died', 'aborted'}))
    phase = char(result);
elseif ~isnumeric(result) || ~isscalar(result) || ~any(result == -1:2)
    error('gazecast:frame', 'result is the task''s 0, 1, 2 or -1, or won, died or aborted');
elseif result == 0
    phase = 'won';
elseif result == 1 && any(arrayfun(@(ghost) hasCaught(ghost, pacMan, energizer), ghosts))
    % The task gives 1 for a pause too.
    phase = 'died';
else
    phase = 'aborted';
end
end

function isSo = hasCaught(ghost, pacMan, energizer)
apartTiles = abs([ghost.tile.x - pacMan.tile.x, ghost.tile.y - pacMan.tile.y]);
isSo = all(apartTiles <= 1) && strcmp(ghostMode(ghost, energizer), 'normal');
end
