function [gameMap, pacMan, ghosts, energizer, direction, rewd] = labState(data, column)
%LABSTATE  The globals of the lab's running task, from one column of a life that it saved.
gameMap.currentTiles = data.gameMap.currentTiles(:, column).';
pacMan = actor(data.pacMan, 1, column);
for k = 1:2
    ghost = actor(data.ghosts, k, column);
    ghost.mode = data.ghosts.mode(k, column);
    ghost.scared = data.ghosts.scared(k, column);
    ghosts(k) = ghost;
end
at = @(fields) structfun(@(values) values(column), fields, 'UniformOutput', false);
[energizer, direction, rewd] = deal(at(data.energizer), at(data.direction), at(data.rewd));
end

function found = actor(saved, row, column)
found.tile = struct('x', saved.tile_x(row, column), 'y', saved.tile_y(row, column));
found.pixel = struct('x', saved.pixel_x(row, column), 'y', saved.pixel_y(row, column));
end
