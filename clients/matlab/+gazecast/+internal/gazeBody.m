function bytes = gazeBody(seq, t, x, y, pupil, clock)
%GAZEBODY  A `gaze` message as MessagePack, for up to 65,535 samples.
%   A rig that forwards at once sends one for each sample, so this packs all the numbers in one step.
count = numel(t);
numbers = typecast([double(t(:)); double(x(:)); double(y(:)); double(pupil(:)); seq].', 'uint8');
% Each number is the mark of a float64 and its bytes, big-endian.
numbers = reshape(numbers, 8, []);
numbers = [203 + zeros(1, 4 * count + 1, 'uint8'); numbers(8:-1:1, :)];
columns = reshape(numbers(:, 1:end - 1), [], 4).';
list = [220, floor(count / 256), mod(count, 256)];
bytes = [134, 161, double('t'), list, columns(1, :), 161, double('x'), list, columns(2, :), ...
    161, double('y'), list, columns(3, :), 165, double('pupil'), list, columns(4, :), ...
    163, double('seq'), numbers(:, end).', 165, double('clock'), 217, numel(clock), double(clock)];
end
