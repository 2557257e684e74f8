classdef SaccadeInbox < handle
    %SACCADEINBOX  Keeps the newest news of a saccade, and hands it over only while it is current.
    %   It also keeps how each one ended. A message is decoded only when the rig asks for it.

    properties (Constant)
        % No message replaces an end, so it stays news for long enough that a rig which looks once a frame sees it.
        END_MAX_AGE_S = 0.1
        % A message from further in the future than this is on another clock, as after the game's has gone back.
        MOST_AHEAD_S = 0.1
        % A rig that looked this recently was watching, and not between trials.
        WATCHING_S = 0.05
        % Several minutes' worth.
        MOST_ENDS = 1000
        % The key `phase` and its value, as MessagePack.
        IN_FLIGHT = char([165, double('phase'), 166, double('flight')])
    end

    properties (SetAccess = private)
        feed
    end

    properties (Access = private)
        maxAgeS
        clock
        tilePx
        driftTiles = [0, 0]
        % The newest message, which came between these two moments. It is in `packed` until it is decoded.
        packed = []
        body = []
        earliest
        latest
        isUnread = false
        isOver = false
        % The last message of each saccade, oldest first, packed or decoded.
        ends = {}
        % The run and the id of the last saccade that ended a wait, and of the last counted as in time or as late.
        caught = ''
        judged = ''
        lateness
    end

    methods
        function self = SaccadeInbox(endpoint, maxAgeS, clock, described)
            self.feed = gazecast.internal.Feed(endpoint, 'saccade');
            self.maxAgeS = maxAgeS;
            self.clock = clock;
            self.lateness = gazecast.internal.Lateness('saccades');
            self.configure(described);
        end

        function configure(self, described)
            %CONFIGURE  Takes a reply to `describe`.
            self.tilePx = described.geometry.tile_px;
        end

        function review(self, status)
            %REVIEW  Takes the newest status.
            if isfield(status, 'drift')
                self.driftTiles = status.drift.offset_tiles;
            end
        end

        function tend(self)
            [frames, since] = self.feed.receive();
            if isempty(frames)
                return
            end
            self.packed = frames{end};
            self.earliest = since;
            self.latest = tic;
            self.isUnread = true;
            self.isOver = false;
            for k = 1:numel(frames)
                if isempty(strfind(char(frames{k}), self.IN_FLIGHT))
                    self.ends = [self.ends(max(1, end - self.MOST_ENDS + 2):end), frames(k)];
                end
            end
        end

        function news = takeUnread(self, health, newestFrame)
            news = [];
            if self.isUnread
                news = self.current(health, newestFrame);
                self.isUnread = isempty(news);
            end
        end

        function news = catchWanted(self, wanted, health, newestFrame)
            %CATCHWANTED  The saccade in flight, if it is as wanted and has not been caught before.
            news = self.current(health, newestFrame);
            isMet = ~isempty(news) && strcmp(news.phase, 'flight') && news.left_s >= wanted.leftS;
            if isMet && ~isempty(wanted.field)
                % An id names an object only within its trial.
                isMet = ~isempty(news.chance) && news.chance >= wanted.chance ...
                    && any(strcmp(gazecast.internal.asText(news.(wanted.field)), wanted.names)) ...
                    && (isempty(newestFrame) || isequal(newestFrame.trial, news.trial));
            end
            if isMet && ~strcmp(keyOf(news), self.caught)
                self.caught = keyOf(news);
            else
                news = [];
            end
        end

        function news = endOf(self, saccade, newestFrame)
            news = [];
            if ~strcmp(saccade.phase, 'flight')
                news = saccade;
                return
            end
            for k = numel(self.ends):-1:1
                if ~isstruct(self.ends{k})
                    self.ends{k} = decode(self.ends{k});
                end
                last = self.ends{k};
                if strcmp(last.run, saccade.run) && last.id <= saccade.id
                    if last.id == saccade.id
                        news = self.build(last, max(0, self.gameT(newestFrame) - last.t));
                    end
                    return
                end
            end
        end
    end

    methods (Access = private)
        function newest = newestBody(self)
            if ~isempty(self.packed)
                self.body = decode(self.packed);
                self.packed = [];
            end
            newest = self.body;
        end

        function news = current(self, health, newestFrame)
            news = [];
            if self.isOver
                return
            end
            newest = self.newestBody();
            if isempty(newest) || ~health.isPresent(newest.run)
                return
            end
            isFlight = strcmp(newest.phase, 'flight');
            ageS = self.gameT(newestFrame) - newest.t;
            isAhead = ageS < -self.MOST_AHEAD_S;
            if isempty(self.clock) && ~isAhead
                % A frame is sent some time after its t, so the clock that it gives runs behind.
                ageS = max(ageS, toc(self.latest));
            end

            cause = '';
            if newest.stale
                cause = self.lateness.BACKLOG;
            elseif isAhead
                cause = sprintf('was %.3f s in the future, so its gaze is not on the clock of the frames', -ageS);
            elseif ageS > self.maxAgeS && (isFlight || ageS > self.END_MAX_AGE_S)
                cause = sprintf('was %.3f s old, and saccadeMaxAgeS is %g', ageS, self.maxAgeS);
            else
                news = self.build(newest, max(0, ageS));
            end
            self.judge(keyOf(newest), isFlight, cause);
            if isempty(news) && ~isFlight && ~isAhead
                % It will never be current, so the turns of a wait between saccades need not judge it again.
                self.isOver = true;
            end
        end

        function judge(self, key, isFlight, cause)
            % Counts the saccades in a row that a watching rig could not have acted on.
            if isFlight && isempty(cause)
                self.lateness.clear();
            elseif ~strcmp(key, self.judged) && (isFlight || toc(self.earliest) < self.WATCHING_S)
                if isempty(cause)
                    cause = 'was over before it was heard of; forward gaze at once';
                end
                self.lateness.count(cause);
            end
            self.judged = key;
        end

        function t = gameT(self, newestFrame)
            if ~isempty(self.clock)
                t = double(feval(self.clock));
            elseif ~isempty(newestFrame)
                t = double(newestFrame.t) + toc(newestFrame.sentAt);
            else
                % With no frames of its own, a client knows only the earliest that the newest message can have come.
                newest = self.newestBody();
                t = newest.t + toc(self.earliest);
            end
        end

        function news = build(self, body, ageS)
            news = body;
            news.age_s = ageS;
            news.left_s = [];
            news.landing_display_px = [];
            if ~isempty(body.landing_px)
                news.left_s = body.end_t - body.t - ageS;
                news.landing_display_px = body.landing_px - self.driftTiles * self.tilePx;
            end
        end
    end
end

function body = decode(frame)
body = gazecast.internal.unpackSaccade(frame(numel('saccade ') + 1:end));
end

function key = keyOf(body)
key = sprintf('%s %d', body.run, body.id);
end
