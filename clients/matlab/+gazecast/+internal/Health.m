classdef Health < handle
    %HEALTH  Follows the daemon's life and its complaints, and warns of each change.

    properties (SetAccess = private)
        run
        restarts = 0
        isAlive = true
    end

    properties (Access = private)
        pastRuns = {}
        heardAt
        rejected
        told = {}
        complainedAt = []
    end

    methods
        function self = Health(status)
            self.run = status.run;
            self.heardAt = tic;
            self.rejected = [status.inputs.game.rejected, status.inputs.gaze.rejected];
        end

        function hear(self, run)
            %HEAR  Takes the `run` of any message. One from an earlier run may still have been in a queue.
            if any(strcmp(run, self.pastRuns))
                return
            end
            self.heardAt = tic;
            if ~strcmp(run, self.run)
                self.pastRuns{end + 1} = self.run;
                self.run = run;
                self.restarts = self.restarts + 1;
                self.rejected = [0, 0];
                self.told = {};
                tell('gazecast has restarted: its filter and drift start afresh');
            end
        end

        function hearStatus(self, bytes)
            % Decoding a status takes a while, and one comes every second.
            self.heardAt = tic;
            if ~isempty(self.complainedAt) && toc(self.complainedAt) < 10
                return
            end
            status = gazecast.internal.unpack(bytes);
            self.hear(status.run);
            standing = status.warnings;
            if isstruct(status.recording) && ~isempty(status.recording.error)
                standing{end + 1} = ['recording has failed: ', status.recording.error];
            end
            % Each kind is told once, since an input falls silent at every pause in the task.
            kinds = regexprep(standing, '-?\d+', '');
            isNew = ~cellfun(@(kind) any(strcmp(kind, self.told)), kinds);
            news = standing(isNew);
            names = {'game', 'gaze'};
            for k = 1:2
                counts = status.inputs.(names{k});
                if counts.rejected > self.rejected(k)
                    news{end + 1} = sprintf('refused %d on the %s socket: %s', counts.rejected - self.rejected(k), ...
                        names{k}, counts.last_error); %#ok<AGROW>
                end
                self.rejected(k) = counts.rejected;
            end
            self.told = [self.told, kinds(isNew)];
            for k = 1:numel(news)
                self.complainedAt = tic;
                tell(['gazecast: ', news{k}]);
            end
        end

        function judge(self, isConnected)
            if self.isAlive ~= (isConnected && toc(self.heardAt) < 3)
                self.isAlive = ~self.isAlive;
                changes = {'has stopped answering: no predictions', 'is back'};
                tell(['gazecast ', changes{1 + self.isAlive}]);
            end
        end
    end
end

function tell(words)
before = warning('off', 'backtrace');
warning('gazecast:daemon', '%s', words);
warning(before.state, 'backtrace');
end
