function p = regionChance(ahead, screenPx, shape, region)
%REGIONCHANCE  The probability of a 'rect' [left top right bottom] or a 'circle' [x y radius], in the tracker's pixels.
%   Each part of the mixture, be it a Gaussian or the uniform spread over the screen, is a product of one distribution
%   along x and one along y. With F and G their cumulative distributions,
%
%       P(rectangle) = sum over parts of weight * (F(right) - F(left)) * (G(bottom) - G(top))
%
%   A circle is cut into upright strips, and each strip counts as a rectangle. Arrays have a row for each part, with the
%   uniform one last.
gaussians = ahead.mixture;
if strcmp(shape, 'circle')
    [edges, tops, bottoms] = strips(gaussians, screenPx, region(1), region(2), region(3));
else
    each = ones(size(gaussians, 1) + 1, 1);
    edges = each * region([1, 3]);
    tops = each * region(2);
    bottoms = each * region(4);
end
F = @(x) cumulative(x, gaussians(:, 2), gaussians(:, 4), screenPx(1));
G = @(y) cumulative(y, gaussians(:, 3), gaussians(:, 5), screenPx(2));
byPart = sum(diff(F(edges), 1, 2) .* (G(bottoms) - G(tops)), 2);
weights = [gaussians(:, 1); ahead.anywhere];
p = min(1, max(0, weights.' * byPart));
end

function [edges, tops, bottoms] = strips(gaussians, screenPx, x, y, radius)
STRIPS = 128;
% The strips cover only this many standard deviations to each side of a Gaussian, so a thin one is not missed.
REACH_SD = 5;
ends = [gaussians(:, 2) + REACH_SD * gaussians(:, 4) * [-1, 1]; 0, screenPx(1)];
% Equal steps in angle make the strips thin where the circle's edge is steep.
limits = asin(min(1, max(-1, (ends - x) / radius)));
angles = limits(:, 1) + (limits(:, 2) - limits(:, 1)) * (0:STRIPS) / STRIPS;
halfHeights = radius * cos((angles(:, 1:end - 1) + angles(:, 2:end)) / 2);
edges = x + radius * sin(angles);
tops = y - halfHeights;
bottoms = y + halfHeights;
end

function shares = cumulative(places, means, sds, lengthPx)
z = (places(1:end - 1, :) - means) ./ sds;
shares = [erfc(-z / sqrt(2)) / 2; min(1, max(0, places(end, :) / lengthPx))];
end
