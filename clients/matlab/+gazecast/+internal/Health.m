classdef Health < handle
    %HEALTH  Follows the daemon's life, and warns of each change.
    %   A client reads only when the rig calls it, so a message shows no more than that the daemon was alive at
    %   some moment since the look before. Where that leaves it open, the daemon is asked.

    properties (Constant)
        % The daemon publishes its status every second.
        SILENCE_S = 3
        % How long the daemon has to answer, when it is asked whether it is there.
        PROBE_S = 0.5
        NO_ANSWER = 'gazecast has stopped answering: no predictions'
    end

    properties (SetAccess = private)
        run
        restarts = 0
        isAlive = true
        % False while isAlive or run waits on an answer.
        isSettled = true
    end

    properties (Access = private)
        runs
        % The run from before a connection was made anew, until a reply says which daemon is there now.
        doubtedRun = ''
        startedAt
        % Seconds since startedAt. heardS is the earliest that the newest message can have come.
        lookedS = 0
        heardS = 0
        probedS = []
    end

    methods
        function self = Health(run)
            self.run = run;
            self.runs = {run};
            self.startedAt = tic;
        end

        function isSo = isPresent(self, run)
            isSo = strcmp(run, self.run) && ~strcmp(run, self.doubtedRun);
        end

        function reconnect(self)
            if isempty(self.doubtedRun)
                self.doubtedRun = self.run;
            end
            self.probedS = [];
        end

        function hear(self, run)
            %HEAR  Takes the `run` of a published message. One from an earlier run may still have been in a queue.
            if ~any(strcmp(run, self.runs))
                self.runs{end + 1} = run;
                self.run = run;
                self.restarts = self.restarts + 1;
                gazecast.internal.tell('gazecast has restarted: its filter and drift start afresh');
            end
            if strcmp(run, self.run)
                self.heardS = self.lookedS;
                self.probedS = [];
            end
        end

        function hearReply(self, reply)
            %HEARREPLY  Replies come in order, so one that names a run settles which is the present one.
            if isfield(reply, 'run')
                self.hear(reply.run);
                self.run = reply.run;
                self.doubtedRun = '';
            end
            self.hear(self.run);
        end

        function mustAsk = judge(self, isConnected)
            %JUDGE  Ends a look at the sockets. Says whether the daemon is to be asked for its status now.
            nowS = toc(self.startedAt);
            self.lookedS = nowS;
            silenceS = nowS - self.heardS;
            isDoubted = ~isempty(self.doubtedRun);
            % Asking early lets a rig that looks every frame know at 3 s, with no wait.
            mustAsk = isConnected && isempty(self.probedS) && (isDoubted || silenceS >= self.SILENCE_S - self.PROBE_S);
            if mustAsk
                self.probedS = nowS;
            end
            mayAnswer = isConnected && ~isempty(self.probedS) && nowS - self.probedS < self.PROBE_S;
            self.isSettled = ~(mayAnswer && (isDoubted || silenceS >= self.SILENCE_S));
            if self.isSettled && self.isAlive ~= (isConnected && silenceS < self.SILENCE_S)
                self.isAlive = ~self.isAlive;
                changes = {self.NO_ANSWER, 'gazecast is back'};
                gazecast.internal.tell(changes{1 + self.isAlive});
            end
        end
    end
end
