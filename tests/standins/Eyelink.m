function varargout = Eyelink(command, varargin)
% A stand-in for Psychtoolbox's Eyelink. Eyelink('Arrive', samples) fills its queue.
persistent queue newest
switch command
    case 'Arrive'
        queue = [queue, varargin{1}];
        newest = queue(1, end);
    case 'TrackerTime'
        varargout = {newest / 1000};
    case 'GetQueuedData'
        % The real one also hands over a long queue in parts.
        count = min(size(queue, 2), 25);
        samples = queue(:, 1:count);
        queue = queue(:, count + 1:end);
        varargout = {samples, ones(30, double(count > 0)), isempty(queue)};
    case {'Command', 'StartRecording'}
    otherwise
        error('the stand-in has no %s', command);
end
end
