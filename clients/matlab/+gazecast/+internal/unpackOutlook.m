function body = unpackOutlook(bytes)
%UNPACKOUTLOOK  An `outlook` message as a struct. gazecast.Outlook describes its fields.
%   It differs from `unpack` in two ways. A mixture is read all at once, since number by number would take too much of
%   a frame. And ids and kinds are kept as text, since as field names some would be changed and two could become one.
body = record(bytes, 1);
end

function [value, at] = record(bytes, at)
% A map with the protocol's own keys, which are short.
[count, at] = header(bytes, at);
value = struct();
for k = 1:count
    last = at + double(bytes(at)) - 160;
    key = char(bytes(at + 1:last));
    at = last + 1;
    switch key
        case {'objects', 'kinds', 'belief'}
            [value.(key), at] = chances(bytes, at);
        case 'mixture'
            [value.mixture, at] = mixture(bytes, at);
        case 'now'
            [value.now, at] = record(bytes, at);
        case 'ahead'
            [value.ahead, at] = records(bytes, at);
        otherwise
            % The commonest values are read here, since each call takes longer than the reading.
            mark = bytes(at);
            if mark == 203
                value.(key) = typecast(bytes(at + 8:-1:at + 1), 'double');
                at = at + 9;
            elseif mark == 146 && bytes(at + 1) == 203 && bytes(at + 10) == 203
                value.(key) = typecast(bytes(at + [9:-1:2, 18:-1:11]), 'double');
                at = at + 19;
            elseif mark == 148 && bytes(at + 1) == 203 && strcmp(key, 'intent')
                value.intent = typecast(bytes(at + [9:-1:2, 18:-1:11, 27:-1:20, 36:-1:29]), 'double');
                at = at + 37;
            else
                [value.(key), at] = gazecast.internal.unpack(bytes, at);
            end
    end
end
end

function [values, at] = records(bytes, at)
[count, at] = header(bytes, at);
values = cell(1, count);
for k = 1:count
    [values{k}, at] = record(bytes, at);
end
values = [values{:}];
end

function [rows, at] = mixture(bytes, at)
% Each Gaussian is the mark of a list, and then five times the mark of a float32 and its four bytes.
[count, at] = header(bytes, at);
gaussians = reshape(bytes(at:at + 26 * count - 1), 26, count);
rows = reshape(singles(reshape(gaussians(2:end, :), 5, [])), 5, count).';
at = at + 26 * count;
end

function [listed, at] = chances(bytes, at)
[count, at] = header(bytes, at);
names = cell(1, count);
names(:) = {''};
starts = zeros(1, count);
for k = 1:count
    last = at + double(bytes(at)) - 160;
    if last == at
        % An empty name keeps the shape of '', or strcmp would not find it.
        starts(k) = at + 1;
    elseif last < at + 32 && all(bytes(at + 1:last) < 128)
        names{k} = char(bytes(at + 1:last));
        starts(k) = last + 1;
    else
        [names{k}, starts(k)] = gazecast.internal.unpack(bytes, at);
    end
    at = starts(k) + 5;
end
listed = struct('names', {names}, 'chances', singles(reshape(bytes(starts + (0:4).'), 5, count)));
end

function row = singles(columns)
% Each column is a mark and four big-endian bytes.
if any(columns(1, :) ~= 202)
    error('gazecast:type', 'the numbers of an outlook are not float32; update this client to match the daemon');
end
row = reshape(double(typecast(reshape(columns(5:-1:2, :), [], 1), 'single')), 1, []);
end

function [count, at] = header(bytes, at)
% Of a map or a list with up to 65,535 entries.
if bytes(at) < 160
    count = mod(double(bytes(at)), 16);
    at = at + 1;
else
    count = double(bytes(at + 1:at + 2)) * [256; 1];
    at = at + 3;
end
end
