classdef LabBoard < handle
    %LABBOARD  Reads the lab's board of 28 by 36 characters as a maze and its food, and only when it has changed.
    %   | is wall, - the door, and _ both the void and the inside of the house. Space is floor, . a pellet, o an
    %   energizer, and a capital a fruit.

    properties (Constant)
        FRUIT_LETTERS = 'CSOAM'
        FRUIT_KINDS = {'cherry', 'strawberry', 'orange', 'apple', 'melon'}
        % The rows that are the daemon's 32.
        ROWS = 3:34
        % The daemon keeps 64 mazes, and a day may have hundreds, so names are used in turn. No frame still on its
        % way can name the one that is replaced.
        MAZE_NAMES = 16
    end

    properties (SetAccess = private)
        % Its name and rows.
        maze
        % A frame's keys pellets, energizers, fruit and maze, with their values, as MessagePack.
        packed
    end

    properties (Access = private)
        symbols = ''
        % The board without its food, and the same in the daemon's symbols. Both are indexed (x, y).
        walls = ''
        cells
        mazeCount
    end

    methods
        function self = LabBoard(daemonMazes)
            %LABBOARD  Goes on from the names of the task's earlier runs, since a viewer knows a maze by its name.
            % As the name of a field, lab-1 is lab_1.
            numbers = str2double(strrep(daemonMazes(strncmp(daemonMazes, 'lab_', 4)), 'lab_', ''));
            self.mazeCount = max([0; numbers(:)]);
        end

        function read(self, currentTiles)
            if strcmp(currentTiles, self.symbols)
                return
            end
            if numel(currentTiles) ~= 1008 || ~any(size(currentTiles, 1) == [1, 28, 1008])
                error('gazecast:frame', 'gameMap.currentTiles needs 1008 characters, with index x + 28 (y - 1)');
            end
            grid = reshape(currentTiles, 28, 36);
            isFruit = ismember(grid, self.FRUIT_LETTERS);
            bare = grid;
            bare(grid == '.' | grid == 'o' | isFruit) = ' ';
            if ~strcmp(bare, self.walls)
                self.readWalls(bare);
            end

            grid = grid(:, self.ROWS);
            fruit = [];
            [x, y] = find(isFruit(:, self.ROWS), 1);
            if ~isempty(x)
                fruit = struct('tile', [x, y] - 1, 'kind', self.FRUIT_KINDS{grid(x, y) == self.FRUIT_LETTERS});
            end
            pack = @gazecast.internal.pack;
            self.packed = [pack('pellets'), packTiles(grid == '.'), pack('energizers'), packTiles(grid == 'o'), ...
                pack('fruit'), pack(fruit), pack('maze'), pack(self.maze.name)];
            self.symbols = currentTiles;
        end

        function tile = ghostTile(self, x, y)
            %GHOSTTILE  A returning ghost dips into the wall under the house. It counts as still in the house.
            isOnBoard = x >= 1 && x <= 28 && y >= 2 && y <= 36;
            if isOnBoard && self.cells(x, y) == '#' && self.cells(x, y - 1) == '-'
                y = y - 1;
            end
            tile = [x; y];
        end
    end

    methods (Access = private)
        function readWalls(self, bare)
            unknown = bare(~ismember(bare, ' |-_'));
            if ~isempty(unknown)
                error('gazecast:frame', 'gameMap.currentTiles has ''%s'', which is none of |_-.oCSOAM or a space', ...
                    unknown(1));
            end
            self.walls = bare;
            self.cells = repmat('#', size(bare));
            self.cells(bare == ' ') = '.';
            self.cells(house(bare)) = '-';
            name = sprintf('lab-%d', 1 + mod(self.mazeCount, self.MAZE_NAMES));
            self.mazeCount = self.mazeCount + 1;
            self.maze = struct('name', name, 'rows', self.cells(:, self.ROWS).');
        end
    end
end

function isHouse = house(bare)
% The door, and the _ that it leads to. The void is the _ that reaches the board's edge.
isEdge = true(size(bare));
isEdge(2:end - 1, 2:end - 1) = false;
isVoid = spread(isEdge & bare == '_', bare == '_');
isHouse = spread(bare == '-', bare == '_' & ~isVoid);
end

function isReached = spread(isReached, isOpen)
% All that can be reached in steps over open tiles.
before = 0;
while nnz(isReached) > before
    before = nnz(isReached);
    isBeside = conv2(double(isReached), [0 1 0; 1 0 1; 0 1 0], 'same') > 0;
    isReached = isReached | (isBeside & isOpen);
end
end

function bytes = packTiles(isThere)
% A list of [x, y] from 0. MessagePack writes a whole number under 128 as itself, so a tile takes three bytes.
[x, y] = find(isThere);
count = numel(x);
pairs = [146 + zeros(1, count); x.' - 1; y.' - 1];
bytes = uint8([220, floor(count / 256), mod(count, 256), pairs(:).']);
end
