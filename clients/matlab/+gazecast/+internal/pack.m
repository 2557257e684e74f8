function bytes = pack(value)
%PACK  A value as MessagePack, in a uint8 row.
%   A struct is a map, a cell array or a vector is a list, a matrix is a list of its rows, and [] is nil.
%   Every number is sent as a float64, which the daemon accepts for whole numbers too.
%   The field `end_` stands for the key `end`, which is a keyword.
bytes = uint8(packed(value));
end

function bytes = packed(value)
if isa(value, 'double') && isscalar(value)
    bytes = typecast(value, 'uint8');
    bytes = [203, double(bytes(8:-1:1))];
elseif ischar(value) && size(value, 1) <= 1
    bytes = double(value);
    if any(bytes > 127)
        bytes = double(unicode2native(value, 'UTF-8'));
    end
    bytes = [header(numel(bytes), 160, 32, 219), bytes];
elseif isnumeric(value) && isreal(value) && ismatrix(value)
    bytes = numbers(double(value));
elseif isstruct(value) && isscalar(value)
    names = fieldnames(value);
    keys = names;
    keys(strcmp(names, 'end_')) = {'end'};
    parts = cell(1, numel(names));
    for k = 1:numel(names)
        parts{k} = [217, numel(keys{k}), double(keys{k}), packed(value.(names{k}))];
    end
    bytes = [header(numel(names), 128, 16, 223), parts{:}];
elseif iscell(value)
    parts = cell(1, numel(value));
    for k = 1:numel(value)
        parts{k} = packed(value{k});
    end
    bytes = [header(numel(value), 144, 16, 221), parts{:}];
elseif islogical(value) && isscalar(value)
    bytes = 194 + value;
elseif islogical(value) || isstruct(value)
    bytes = packed(num2cell(value));
elseif isa(value, 'string') && isscalar(value)
    bytes = packed(char(value));
elseif isa(value, 'string') || ischar(value)
    bytes = packed(cellstr(value));
else
    error('gazecast:type', 'a message holds real numbers, matrices, text, cells and structs, not this %s', ...
        class(value));
end
end

function bytes = numbers(value)
[rows, columns] = size(value);
count = rows * columns;
if count == 0
    bytes = 192;
    return
end
% Every platform of MATLAB is little-endian, and MessagePack is big-endian.
bytes = reshape(double(typecast(reshape(value.', 1, count), 'uint8')), 8, count);
bytes = [203 + zeros(1, count); bytes(8:-1:1, :)];
if count == 1
    bytes = bytes.';
elseif rows == 1 || columns == 1
    bytes = [header(count, 144, 16, 221), bytes(:).'];
else
    bytes = [header(columns, 144, 16, 221).' * ones(1, rows); reshape(bytes, [], rows)];
    bytes = [header(rows, 144, 16, 221), bytes(:).'];
end
end

function bytes = header(count, short, limit, long)
if count < limit
    bytes = short + count;
else
    bytes = [long, mod(floor(count ./ [16777216, 65536, 256, 1]), 256)];
end
end
