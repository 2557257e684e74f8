classdef Trigger < handle
    %TRIGGER  The trigger that `gazecast eval` tabulates, so that its hits and false alarms are the rig's.
    %   gazecast.Trigger(s, 'kind', 'prey', 'threshold', 0.5) fires when the chance of a look at that kind, s seconds
    %   ahead, rises to the threshold while gaze is elsewhere. It fires once for each rise, and not on every frame that
    %   is over the threshold. Show it every outlook.

    properties (SetAccess = private)
        s
        kind
        threshold
    end

    properties (Access = private)
        % The run and the trial of the last outlook, if its chance had reached the threshold.
        reachedIn = {}
    end

    methods
        function self = Trigger(s, varargin)
            given = gazecast.internal.options(struct('kind', [], 'threshold', NaN), varargin);
            if isempty(given.kind) || iscell(given.kind) || ~(given.threshold > 0 && given.threshold <= 1)
                error('gazecast:option', 'a trigger needs one kind, and a threshold over 0 and up to 1');
            end
            self.s = s;
            self.kind = gazecast.internal.asText(given.kind);
            self.threshold = given.threshold;
        end

        function isSo = fires(self, outlook)
            %FIRES  [], for no current outlook, changes nothing.
            isSo = false;
            if isempty(outlook)
                return
            end
            trial = {outlook.run, outlook.trial};
            if outlook.chance(self.s, 'kind', self.kind) < self.threshold
                self.reachedIn = {};
            else
                % A trial starts from a chance of 0.
                isSo = ~isequal(self.reachedIn, trial) && ~strcmp(outlook.now.kind, self.kind);
                self.reachedIn = trial;
            end
        end
    end
end
