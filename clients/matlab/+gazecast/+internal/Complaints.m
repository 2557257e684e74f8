classdef Complaints < handle
    %COMPLAINTS  Repeats the daemon's diagnosis in the rig's console: at once, and then steadily while it stands.

    properties (Constant)
        REPEAT_S = 30
        REFUSALS_INTERVAL_S = 10
        % With no game message for this long, the task is between trials.
        PAUSE_S = 1
    end

    properties (SetAccess = private)
        status
    end

    properties (Access = private)
        clock
        % The kinds of complaint that stand, and when each is next to be told.
        kinds
        dueS
        toldPauses
        rejected
        refusalsDueS
    end

    methods
        function self = Complaints(status, clock)
            %COMPLAINTS  clock is a function that gives seconds from 0.
            self.clock = clock;
            self.start(status);
            self.rejected = [status.inputs.game.rejected, status.inputs.gaze.rejected];
            % The warnings are about the time before this rig came, so they are told only if they last.
            self.tellDue(faults(status));
        end

        function texts = standing(self)
            texts = [self.status.warnings, faults(self.status)];
        end

        function review(self, status)
            if ~strcmp(status.run, self.status.run)
                self.start(status);
            end
            % A reply may have overtaken a published status.
            if status.seq >= self.status.seq
                self.status = status;
                self.tellDue(self.standing());
                self.tellRefusals();
            end
        end
    end

    methods (Access = private)
        function start(self, status)
            self.status = status;
            self.kinds = {};
            self.dueS = [];
            self.toldPauses = {};
            self.rejected = [0, 0];
            self.refusalsDueS = 0;
        end

        function tellDue(self, texts)
            nowS = feval(self.clock);
            % A complaint's figures change from second to second.
            newKinds = regexprep(texts, '[-+]?\d+(\.\d+)?(e[-+]?\d+)?', '#');
            newDueS = zeros(size(texts));
            for k = 1:numel(texts)
                isPause = self.isPause(texts{k});
                isFamiliar = any(strcmp(newKinds{k}, self.toldPauses));
                % An input falls silent between any two trials, so after the first time only a long pause is news.
                firstDueS = nowS + self.REPEAT_S * (isPause && isFamiliar);
                candidates = [self.dueS(strcmp(newKinds{k}, self.kinds)), firstDueS];
                newDueS(k) = candidates(1);
                if nowS >= newDueS(k)
                    gazecast.internal.tell('gazecast: %s', texts{k});
                    newDueS(k) = nowS + self.REPEAT_S;
                end
                if isPause && ~isFamiliar
                    self.toldPauses{end + 1} = newKinds{k};
                end
            end
            self.kinds = newKinds;
            self.dueS = newDueS;
        end

        function isSo = isPause(self, text)
            % Whether a warning says only that the task is resting. Gaze that stops during play is a fault.
            gameSilent = 'the game socket has gone silent';
            gazeSilent = 'the gaze socket has gone silent';
            isGameSilent = any(strncmp(self.status.warnings, gameSilent, numel(gameSilent)));
            isResting = isGameSilent || any(self.status.inputs.game.age_s >= self.PAUSE_S);
            isSo = isResting && any(strncmp(text, {gameSilent, gazeSilent}, numel(gameSilent)));
        end

        function tellRefusals(self)
            nowS = feval(self.clock);
            if nowS < self.refusalsDueS
                return
            end
            names = {'game', 'gaze'};
            for k = 1:2
                counts = self.status.inputs.(names{k});
                refused = counts.rejected - self.rejected(k);
                if refused > 0
                    gazecast.internal.tell('gazecast: refused %d on the %s socket: %s', refused, names{k}, ...
                        counts.last_error);
                    self.rejected(k) = counts.rejected;
                    self.refusalsDueS = nowS + self.REFUSALS_INTERVAL_S;
                end
            end
        end
    end
end

function texts = faults(status)
% Those that are not among its `warnings`.
texts = cell(1, 0);
if ~isempty(status.engine_error)
    texts{end + 1} = ['an engine has failed, and ', status.engine, ' is in use: ', status.engine_error];
end
if isstruct(status.recording) && ~isempty(status.recording.error)
    texts{end + 1} = ['recording has failed: ', status.recording.error];
end
end
