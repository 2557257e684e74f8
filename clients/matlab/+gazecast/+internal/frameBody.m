function body = frameBody(seq, t, trial, pacman, pairs, origin)
%FRAMEBODY  The `frame` message for the arguments of Client.sendFrame.
given = gazecast.internal.options(struct('ghosts', [], 'modes', [], 'pellets', [], 'energizers', [], ...
    'fruit', [], 'fruitKind', [], 'game', [], 'phase', [], 'juice', [], 'maze', [], 'tag', [], ...
    'pacmanPx', [], 'ghostsPx', [], 'ghostsHidden', [], 'joystick', []), pairs);
body = struct('seq', seq, 't', t, 'trial', {trial}, 'pacman', tiles(pacman, origin, 'pacman'), ...
    'pellets', tiles(given.pellets, origin, 'pellets'), 'energizers', tiles(given.energizers, origin, 'energizers'));

ghosts = tiles(given.ghosts, origin, 'ghosts');
modes = given.modes;
if isempty(modes)
    modes = ones(1, size(ghosts, 1));
elseif ~isnumeric(modes)
    modes = cellstr(modes);
end
if numel(modes) < size(ghosts, 1)
    error('gazecast:frame', 'modes needs one entry for each row of ghosts');
end
ghostsPx = tiles(given.ghostsPx, [0, 0], 'ghostsPx');
counts = [size(ghostsPx, 1), numel(given.ghostsHidden)];
if any(counts > 0 & counts ~= size(ghosts, 1))
    error('gazecast:frame', 'ghostsPx and ghostsHidden need one entry for each row of ghosts');
end
body.ghosts = cell(1, size(ghosts, 1));
for k = find(~isnan(ghosts(:, 1))).'
    mode = named(modes(k), {'normal', 'normal', 'beaten', 'scared', 'flashing'}, 1, 'modes');
    body.ghosts{k} = struct('tile', ghosts(k, :), 'mode', mode);
    if ~isempty(ghostsPx) && ~any(isnan(ghostsPx(k, :)))
        body.ghosts{k}.px = ghostsPx(k, :);
    end
    if ~isempty(given.ghostsHidden)
        body.ghosts{k}.hidden = logical(given.ghostsHidden(k));
    end
end
if ~isempty(given.pacmanPx) && ~any(isnan(given.pacmanPx))
    body.pacman_px = given.pacmanPx;
end

if ~isempty(given.fruit) && ~isnan(given.fruit(1))
    kind = named(given.fruitKind, {'cherry', 'strawberry', 'orange', 'apple', 'melon'}, 3, 'fruitKind');
    body.fruit = struct('tile', tiles(given.fruit, origin, 'fruit'), 'kind', kind);
end
pushed = gazecast.internal.joystickName(given.joystick);
if ~isempty(pushed)
    body.joystick = pushed;
end
for name = {'game', 'phase', 'juice', 'maze', 'tag'}
    if ~isempty(given.(name{1}))
        body.(name{1}) = given.(name{1});
    end
end
end

function rows = tiles(rows, origin, name)
if isempty(rows) || numel(rows) == 2
    rows = reshape(rows, [], 2);
elseif size(rows, 2) ~= 2
    error('gazecast:frame', '%s needs one row [x y] for each tile, but is %d by %d', ...
        name, size(rows, 1), size(rows, 2));
end
rows = double(rows) - origin;
end

function name = named(value, names, first, option)
% A name as it is, or the name for its code in the lab's analysis tables, which count from `first`.
if ~isnumeric(value)
    name = char(value);
elseif isscalar(value) && any(value == first:first + numel(names) - 1)
    name = names{value - first + 1};
else
    % The running task counts its modes and its fruit from 0.
    advice = '';
    if isscalar(value) && any(value == 0:first - 1)
        advice = '. That is a code of the running task, whose other codes would be misread here: use gazecast.LabGame';
    end
    error('gazecast:frame', '%s takes a name or a code of the lab''s analysis tables, from %d to %d, not %s%s', ...
        option, first, first + numel(names) - 1, mat2str(value), advice);
end
end
