function [value, at] = unpack(bytes, at)
%UNPACK  The value of a uint8 row of MessagePack or, given `at`, the one that starts there and where the next starts.
%   A map is a struct, a list of numbers is a row, any other list is a cell row, nil is [] and bin is uint8.
if nargin < 2
    at = 1;
end
[value, at] = next(bytes, at);
end

function [value, at] = next(bytes, at)
kind = double(bytes(at));
at = at + 1;
if kind == 203
    value = typecast(bytes(at + 7:-1:at), 'double');
    at = at + 8;
elseif kind < 128
    value = kind;
elseif kind < 144
    [value, at] = map(bytes, at, kind - 128);
elseif kind < 160
    [value, at] = list(bytes, at, kind - 144);
elseif kind < 192
    [value, at] = text(bytes, at, kind - 160);
elseif kind >= 224
    value = kind - 256;
elseif kind == 192
    value = [];
elseif kind == 194 || kind == 195
    value = kind == 195;
elseif kind >= 202 && kind <= 211
    types = {'single', 'double', 'uint8', 'uint16', 'uint32', 'uint64', 'int8', 'int16', 'int32', 'int64'};
    widths = [4, 8, 1, 2, 4, 8, 1, 2, 4, 8];
    width = widths(kind - 201);
    value = double(typecast(bytes(at + width - 1:-1:at), types{kind - 201}));
    at = at + width;
else
    widths = [1, 2, 4, 1, 2, 4, 2, 4, 2, 4];
    width = widths(kind == [196:198, 217:223]);
    if isempty(width)
        error('gazecast:type', 'cannot read MessagePack type %d', kind);
    end
    count = double(bytes(at:at + width - 1)) * 256 .^ (width - 1:-1:0).';
    at = at + width;
    if kind <= 198
        value = bytes(at:at + count - 1);
        at = at + count;
    elseif kind <= 219
        [value, at] = text(bytes, at, count);
    elseif kind <= 221
        [value, at] = list(bytes, at, count);
    else
        [value, at] = map(bytes, at, count);
    end
end
end

function [value, at] = text(bytes, at, count)
value = bytes(at:at + count - 1);
at = at + count;
if any(value > 127)
    value = native2unicode(value, 'UTF-8');
else
    value = char(value);
end
end

function [value, at] = list(bytes, at, count)
value = cell(1, count);
for k = 1:count
    [value{k}, at] = next(bytes, at);
end
if count > 0 && all(cellfun('isclass', value, 'double') & cellfun('prodofsize', value) == 1)
    value = [value{:}];
end
end

function [value, at] = map(bytes, at, count)
value = struct();
for k = 1:count
    [name, at] = next(bytes, at);
    if ~isvarname(name)
        % The key `end` gets the name that `gazecast export` gives it.
        name = matlab.lang.makeValidName(regexprep(num2str(name), '^end$', 'ending'));
    end
    [value.(name), at] = next(bytes, at);
end
end
