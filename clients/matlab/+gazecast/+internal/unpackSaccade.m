function [body, isQuick] = unpackSaccade(bytes)
%UNPACKSACCADE  A `saccade` message as a struct, as `unpack` gives it but several times sooner.
%   From `t` to `peak_deg_per_s`, a saccade with a landing has the same bytes but for its numbers, so those are read
%   all at once. Any other message, such as a lost saccade's, is left to `unpack`, and isQuick is then false.
persistent layout
if isempty(layout)
    layout = middleLayout();
end
first = strfind(char(bytes), layout.opening);
isQuick = ~isempty(first) && first(1) + layout.length <= numel(bytes) && bytes(1) == 222 && bytes(2) == 0 ...
    && all(bytes(first(1) + layout.fixedAt) == layout.fixed);
if ~isQuick
    body = gazecast.internal.unpack(bytes);
    return
end
first = first(1);
n = typecast(bytes(first + layout.numbersAt), 'double');
body = struct('t', n(1), 'at_px', n(2:3), 'onset_t', n(4), 'from_px', n(5:6), 'end_t', n(7), ...
    'landing_px', n(8:9), 'sd_px', n(10:11), 'amplitude_deg', n(12), 'peak_deg_per_s', n(13));

% The keys before and after those, which are short. The commonest values are read here, since a call takes longer.
codes = double(bytes);
at = 4;
for k = 1:codes(3) - layout.keys
    if at == first
        at = first + layout.length;
    end
    next = at + codes(at) - 159;
    key = char(codes(at + 1:next - 1));
    mark = codes(next);
    if mark < 128
        body.(key) = mark;
        at = next + 1;
    elseif mark == 203
        body.(key) = typecast(bytes(next + 8:-1:next + 1), 'double');
        at = next + 9;
    elseif mark > 160 && mark < 192 && all(codes(next + 1:next + mark - 160) < 128)
        at = next + mark - 159;
        body.(key) = char(codes(next + 1:at - 1));
    elseif mark == 194
        body.(key) = false;
        at = next + 1;
    else
        [body.(key), at] = gazecast.internal.unpack(bytes, next);
    end
end
end

function layout = middleLayout()
% NaN stands for a byte of a number.
keys = {'t', 'at_px', 'onset_t', 'from_px', 'end_t', 'landing_px', 'sd_px', 'amplitude_deg', 'peak_deg_per_s'};
number = [203, NaN(1, 8)];
template = [];
for key = keys
    value = number;
    if ~isempty(strfind(key{1}, '_px'))
        value = [146, number, number];
    end
    template = [template, 160 + numel(key{1}), double(key{1}), value]; %#ok<AGROW>
end
% MessagePack is big-endian.
numbersAt = flipud(reshape(find(isnan(template)) - 1, 8, []));
layout = struct('keys', numel(keys), 'length', numel(template), 'opening', char(template(1:3)), ...
    'fixed', template(~isnan(template)), 'fixedAt', find(~isnan(template)) - 1, 'numbersAt', numbersAt(:).');
end
