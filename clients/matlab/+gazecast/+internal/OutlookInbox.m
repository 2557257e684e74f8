classdef OutlookInbox < handle
    %OUTLOOKINBOX  Keeps the newest outlook, and hands it over only while it is current.
    %   One is decoded only when the rig asks for it.

    properties (SetAccess = private)
        feed
    end

    properties (Access = private)
        maxAgeS
        screenPx
        origin
        packed = []
        body = []
        isUnread = false
        % The last moment at which the newest outlook had not come.
        earliest
        % The last frame that this client sent before a reset.
        forgottenFrame = 0
        lateness
    end

    methods
        function self = OutlookInbox(endpoint, maxAgeS, described, origin)
            self.origin = origin;
            self.feed = gazecast.internal.Feed(endpoint, 'outlook');
            self.maxAgeS = maxAgeS;
            self.configure(described);
            self.lateness = gazecast.internal.Lateness('outlooks');
        end

        function configure(self, described)
            %CONFIGURE  Takes a reply to `describe`. A daemon that makes no outlooks does not give the screen's size.
            if isfield(described.geometry, 'size_px')
                self.screenPx = described.geometry.size_px;
            end
        end

        function tend(self)
            [frames, since] = self.feed.receive();
            if ~isempty(frames)
                self.packed = frames{end};
                self.earliest = since;
                self.isUnread = true;
            end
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
                self.lateness.clear();
                outlook = gazecast.Outlook(newest, ageS, self.screenPx, self.origin);
            elseif isFirstLook && newest.stale
                self.lateness.count(self.lateness.BACKLOG);
            elseif isFirstLook
                self.lateness.count(sprintf('was %.3f s old, and outlookMaxAgeS is %g', ageS, self.maxAgeS));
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
    end
end
