function columns = loadExport(file, varargin)
%LOADEXPORT  Loads the .mat file of `gazecast export`, with junctions and actors in the rig's own tiles.
%   It returns a struct of columns with a row for each junction, outlook, saccade or whatever --rows chose. Text is
%   a cell column, a missing number is NaN, and squeeze(forecast(k, :, :)) is the map of row k.
%   Its option 'origin' is what the rig calls the maze's top left tile; by default [1 3], as in gazecast.Client.
given = gazecast.internal.options(struct('origin', [1, 3]), varargin);
file = char(file);
[~, name, extension] = fileparts(file);
if ~strcmpi(extension, '.mat')
    error('gazecast:export', '%s is not a .mat file; make one with: gazecast export RECORDING -o %s.mat', file, name);
end
columns = load(file, '-mat');
if ~any(isfield(columns, {'unix_t', 'outlook_seq'}))
    error('gazecast:export', '%s was not written by gazecast export', file);
end
for thing = {'junction', 'pacman', 'ghost1', 'ghost2', 'fruit'}
    x = [thing{1} '_x'];
    y = [thing{1} '_y'];
    if isfield(columns, x)
        columns.(x) = columns.(x) + given.origin(1);
        columns.(y) = columns.(y) + given.origin(2);
    end
end
end
