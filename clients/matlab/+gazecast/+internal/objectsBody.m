function bytes = objectsBody(seq, t, trial, objects, pairs)
%OBJECTSBODY  The packed `objects` message for the arguments of Client.sendObjects.
%   A loop over the objects would take too much of a frame. So each key is packed for all of them at once, as a block
%   with a column of bytes for each object, in which -1 pads the shorter columns.
body = struct('seq', seq, 't', t, 'trial', {trial});
if ~isempty(pairs)
    given = gazecast.internal.options(struct('phase', [], 'tag', []), pairs);
    body.phase = given.phase;
    body.tag = given.tag;
end
head = gazecast.internal.pack(body);
% The first byte counts the map's keys.
head(1) = head(1) + 1;

blocks = [];
if ~isempty(objects)
    blocks = objectBlocks(asStructArray(objects));
end
count = size(blocks, 2);
list = [220; floor(count / 256); mod(count, 256); blocks(blocks >= 0)];
bytes = [head, uint8([167, double('objects'), list.'])];
end

function objects = asStructArray(given)
if isa(given, 'table')
    given = table2struct(given);
end
NEEDED = {'id', 'kind', 'x', 'y'};
if iscell(given)
    isWhole = all(cellfun(@(object) isscalar(object) && all(isfield(object, NEEDED)), given(:)));
else
    isWhole = all(isfield(given, NEEDED));
end
if ~isWhole
    error('gazecast:objects', 'objects is a struct array, or a cell of structs, with the fields id, kind, x and y');
end
if isstruct(given)
    objects = given;
    return
end
% The structs of a cell need not have the same fields, so they are taken one by one.
objects = struct('id', cell(size(given)));
for k = 1:numel(given)
    for name = [NEEDED, {'radius', 'hidden'}]
        if isfield(given{k}, name{1})
            objects(k).(name{1}) = given{k}.(name{1});
        end
    end
end
end

function blocks = objectBlocks(objects)
x = numbers(objects, 'x');
y = numbers(objects, 'y');
radius = numbers(objects, 'radius');
hidden = numbers(objects, 'hidden');
radiusBlock = floats(radius);
radiusBlock(:, isnan(radius)) = -1;
radiusBlock(1, isnan(radius)) = 192;

each = ones(1, numel(objects));
% A map of six keys starts with 134, and a short text with 160 plus its length.
blocks = [[134, 162, double('id')].' * each; labels({objects.id}, 'id')
    [164, double('kind')].' * each; labels({objects.kind}, 'kind')
    [161, double('x')].' * each; floats(x)
    [161, double('y')].' * each; floats(y)
    [166, double('radius')].' * each; radiusBlock
    [166, double('hidden')].' * each; 194 + (abs(hidden) > 0)];
% An object at NaN is absent.
blocks = blocks(:, ~isnan(x + y));
end

function row = numbers(objects, name)
% NaN where an object has no such value.
row = NaN(1, numel(objects));
if isfield(objects, name)
    values = {objects.(name)};
    isGiven = ~cellfun('isempty', values);
    row(isGiven) = doubles(values(isGiven), name);
end
end

function row = doubles(values, name)
if any(cellfun('prodofsize', values) ~= 1 | cellfun('isclass', values, 'char') | ~cellfun('isreal', values))
    error('gazecast:objects', 'each object needs one %s; for many objects, make a struct array', name);
end
if all(cellfun('isclass', values, 'double') | cellfun('islogical', values))
    row = double([values{:}]);
else
    % Joined as they are, all would be rounded to the narrowest type among them.
    row = cellfun(@double, values);
end
end

function block = floats(row)
% Every platform of MATLAB is little-endian, and MessagePack is big-endian.
bytes = reshape(double(typecast(row, 'uint8')), 8, []);
block = [203 + zeros(size(row)); bytes(8:-1:1, :)];
end

function block = labels(values, name)
% Each is text or a number.
isOther = cellfun('isclass', values, 'string') | cellfun('isclass', values, 'categorical');
if any(isOther)
    values(isOther) = cellfun(@char, values(isOther), 'UniformOutput', false);
end
isText = cellfun('isclass', values, 'char');
block = -ones(9, numel(values));
if ~all(isText)
    block(:, ~isText) = floats(doubles(values(~isText), name));
end
if any(isText)
    textBlock = texts(values(isText));
    block(end + 1:size(textBlock, 1), :) = -1;
    block(1:size(textBlock, 1), isText) = textBlock;
end
end

function block = texts(values)
if any([values{:}] > 127)
    % Kinds repeat, so each is converted once.
    [distinct, ~, places] = unique(values);
    distinct = cellfun(@(text) reshape(unicode2native(text, 'UTF-8'), 1, []), distinct, 'UniformOutput', false);
    values = distinct(places(:).');
end
lengths = reshape(cellfun('length', values), 1, []);
letters = -ones(max(lengths), numel(values));
letters((1:max(lengths)).' <= lengths) = double([values{:}]);
block = [218 + zeros(size(lengths)); floor(lengths / 256); mod(lengths, 256); letters];
end
