classdef OutlookInbox < handle
    %OUTLOOKINBOX  Keeps the newest outlook, and hands it over only while it is current.
    %   Outlooks have a connection of their own, so that a pile of them cannot crowd out another topic. One is decoded
    %   only when the rig asks for it.

    properties (Constant)
        % A late outlook now and then is usual. This many in a row mean that the rig's trigger cannot fire.
        LATE_IN_A_ROW = 10
        % After this long without a look, a backlog of over this many bytes is dropped unread.
        PAUSE_S = 0.5
        BACKLOG_BYTES = 65536
    end

    properties (SetAccess = private)
        socket
        % Whether a status has come. It is subscribed to last, so that shows that outlooks will come too.
        isSubscribed = false
    end

    properties (Access = private)
        maxAgeS
        screenPx
        packed = []
        body = []
        isUnread = false
        % The last look, and the last at which the newest outlook had not come.
        lookedAt
        earliest
        % The last frame that this client sent before a reset.
        forgottenFrame = 0
        lateInARow = 0
        warnedAt = []
    end

    methods
        function self = OutlookInbox(endpoint, maxAgeS, described)
            self.socket = gazecast.internal.Socket('SUB', endpoint, {'outlook', 'status'});
            self.maxAgeS = maxAgeS;
            self.configure(described);
            self.lookedAt = tic;
        end

        function configure(self, described)
            %CONFIGURE  Takes a reply to `describe`. A daemon that makes no outlooks does not give the screen's size.
            if isfield(described.geometry, 'size_px')
                self.screenPx = described.geometry.size_px;
            end
        end

        function tend(self)
            % More of a long backlog may wait at the daemon, and would seem new. A new connection is rid of it all.
            mostBytes = Inf;
            if toc(self.lookedAt) > self.PAUSE_S
                mostBytes = self.BACKLOG_BYTES;
            end
            frames = self.socket.receive(mostBytes);
            for k = numel(frames):-1:1
                self.isSubscribed = true;
                if frames{k}(1) == 'o'
                    self.packed = frames{k};
                    self.earliest = self.lookedAt;
                    self.isUnread = true;
                    break
                end
            end
            self.lookedAt = tic;
        end

        function forget(self, lastFrame)
            %FORGET  No outlook up to this frame holds any longer, though one may still be on its way.
            self.packed = [];
            self.body = [];
            self.forgottenFrame = lastFrame;
        end

        function seq = frameSeq(self, health)
            %FRAMESEQ  The frame that the newest outlook answers, or -1.
            seq = -1;
            if self.hasOne(health)
                seq = self.body.frame_seq;
            end
        end

        function outlook = takeUnread(self, health, newestFrame)
            outlook = [];
            if self.isUnread
                outlook = self.take(health, newestFrame);
            end
        end

        function outlook = take(self, health, newestFrame)
            %TAKE  The newest outlook if it is current, or else []. newestFrame is the last that this client sent.
            outlook = [];
            if ~self.hasOne(health)
                return
            end
            newest = self.body;
            isFirstLook = self.isUnread;
            self.isUnread = false;
            known = newestFrame;
            if isempty(known)
                % With no frames of its own, a client knows only the earliest that the outlook can have come.
                known = struct('t', newest.frame_t, 'trial', newest.trial, 'sentAt', self.earliest);
            end
            isForgotten = ~isempty(newestFrame) && newest.frame_seq <= self.forgottenFrame;
            if isForgotten || ~isequal(known.trial, newest.trial) || newest.frame_t > known.t
                return
            end

            ageS = double(known.t) + toc(known.sentAt) - newest.frame_t;
            if ~newest.stale && ageS <= self.maxAgeS
                self.lateInARow = 0;
                outlook = gazecast.Outlook(newest, ageS, self.screenPx);
            elseif isFirstLook
                self.countLate(ageS, newest.stale);
            end
        end
    end

    methods (Access = private)
        function isSo = hasOne(self, health)
            % False for one from an earlier run, and until it is known which run is the present one.
            if ~isempty(self.packed)
                self.body = gazecast.internal.unpackOutlook(self.packed(numel('outlook ') + 1:end));
                self.packed = [];
            end
            isSo = ~isempty(self.body) && health.isPresent(self.body.run);
        end

        function countLate(self, ageS, isStale)
            self.lateInARow = self.lateInARow + 1;
            isDue = isempty(self.warnedAt) || toc(self.warnedAt) >= gazecast.internal.Complaints.REPEAT_S;
            if self.lateInARow < self.LATE_IN_A_ROW || ~isDue
                return
            end
            self.warnedAt = tic;
            cause = sprintf('was %.3f s old, and outlookMaxAgeS is %g', ageS, self.maxAgeS);
            if isStale
                cause = 'had waited in a backlog at the daemon';
            end
            gazecast.internal.tell('gazecast: withheld %d late outlooks in a row; the last %s', self.lateInARow, cause);
        end
    end
end
