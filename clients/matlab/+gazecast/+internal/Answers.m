classdef Answers < handle
    %ANSWERS  Picks out the `focus` that answers the last trial sent.
    %   The daemon answers trials in order, and repeats their game and id. Those need not be unique, so each
    %   answer goes to the oldest trial that waits with the same two. A trial that the daemon refuses gets no
    %   answer, and must not wait for another's.

    properties (Constant)
        % A trial is answered within 50 ms. One that has waited through this many status messages never will be.
        PATIENCE_STATUSES = 3
    end

    properties
        % How many the daemon's task has.
        features
    end

    properties (SetAccess = private)
        % The answer to the last trial or, for a client that has sent none, the newest to anyone's.
        focus = []
        hasSent = false
    end

    properties (Access = private)
        % Each waiting trial's packed game and id, and the seq of the newest status when it was sent, or NaN.
        labels = {}
        sentAtSeq = []
        statusSeq = NaN
        isLastWaiting = false
    end

    methods
        function self = Answers(features)
            self.features = features;
        end

        function expect(self, trial, isSent)
            %EXPECT  Takes the body of a trial.
            self.focus = [];
            self.hasSent = true;
            self.isLastWaiting = isSent && ~isRefused(trial, self.features);
            if self.isLastWaiting
                self.labels{end + 1} = gazecast.internal.pack({trial.game, trial.id});
                self.sentAtSeq(end + 1) = self.statusSeq;
            end
        end

        function take(self, focus)
            if ~self.hasSent
                self.focus = focus;
            end
            answered = gazecast.internal.pack({focus.game, focus.id});
            place = find(cellfun(@(label) isequal(label, answered), self.labels), 1);
            if ~isempty(place)
                self.keep((1:numel(self.labels)) > place);
                if self.isLastWaiting && isempty(self.labels)
                    self.focus = focus;
                end
            end
        end

        function expire(self, statusSeq)
            self.statusSeq = statusSeq;
            self.sentAtSeq(isnan(self.sentAtSeq)) = statusSeq;
            self.keep(statusSeq < self.sentAtSeq + self.PATIENCE_STATUSES);
        end

        function forget(self)
            %FORGET  No answer to a trial from before holds any longer.
            self.focus = [];
            self.isLastWaiting = false;
        end

        function reconnect(self)
            %RECONNECT  Trials that were on their way have been lost.
            self.keep([]);
            self.statusSeq = NaN;
        end
    end

    methods (Access = private)
        function keep(self, which)
            self.labels = self.labels(which);
            self.sentAtSeq = self.sentAtSeq(which);
        end
    end
end

function isSo = isRefused(trial, features)
% Whether a trial is sure to be refused, by the protocol's rules.
chosen = numbers(trial.chosen);
looking = numbers(trial.looking);
hasAreas = ~isempty(trial.areas);
isSo = isnumeric(trial.id) && isempty(trial.id) && (~isempty(chosen) || ~isempty(looking) || hasAreas);
isSo = isSo || ~all(ismember(chosen, 1:features));
isSo = isSo || (~isempty(chosen) && ~isequal(trial.rewarded, 0) && ~isequal(trial.rewarded, 1));
if ~isempty(looking)
    isSo = isSo || hasAreas || numel(looking) ~= features || any(looking < 0 | isinf(looking));
elseif hasAreas
    isFinite = all(isfinite([trial.start, trial.end_, trial.areas.rect]));
    isSo = isSo || ~isFinite || trial.end_ < trial.start || ~all(ismember([trial.areas.feature], 1:features));
end
end

function row = numbers(list)
if iscell(list)
    % An empty cell is sent as nil, which counts as no time.
    list(cellfun('isempty', list)) = {NaN};
    list = [list{:}];
end
row = double(list(:).');
end
