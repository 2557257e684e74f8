classdef EyelinkBridge < handle
    %EYELINKBRIDGE  Forwards gaze from the task's own EyeLink connection, through Psychtoolbox.
    %   eyes = gazecast.EyelinkBridge(gc) takes a gazecast.Client. Its options are:
    %     'eye'    'left', 'right', or 'both' (the default): the mean of those that have gaze
    %     'clock'  a function that reads the clock of the frames' t, such as @GetSecs, to send sync pairs

    properties (Constant, Access = private)
        % The chosen eye is reported once only the other has had gaze for this long.
        OTHER_EYE_S = 3
        % A link is reported once it has gone this long without the samples that it should have.
        NO_SAMPLES_S = 3
        % The type of the event that ends a fixation.
        ENDFIX = 8
        % The flags of a sample that carries gaze, and the pupil's size.
        SAMPLE_GAZEXY = 1024
        SAMPLE_PUPILSIZE = 256
        % What the tracker's time may read until the link has measured it, besides 0 or less.
        UNMEASURED_S = (2 ^ 32 - 1) / 1000
    end

    properties (SetAccess = private)
        % How many columns had no time, as after an overflow of the link's queue, and were left out.
        timeless = 0
    end

    properties (Access = private)
        client
        eyes
        clock
        hasHadSamples = false
        % When samples were first missed, if none has come since, and how long after that to say so.
        missedAt = []
        noSamplesDueS
        syncedAt = []
        % The tracker's time at which to say that only the other eye has gaze, if that lasts.
        otherEyeDueS = []
    end

    methods
        function self = EyelinkBridge(client, varargin)
            given = gazecast.internal.options(struct('eye', 'both', 'clock', []), varargin);
            self.eyes = find(strcmpi(given.eye, {'left', 'right'}) | strcmpi(given.eye, 'both'));
            if isempty(self.eyes)
                error('gazecast:option', 'eye is ''left'', ''right'' or ''both''');
            end
            self.client = client;
            self.clock = given.clock;
        end

        function [samples, linkEvents] = forward(self)
            %FORWARD  Empties the link's queue and sends its samples. Call it at least once a video frame.
            %   To forward at once, call it over and over while the task waits, as the client's 'meanwhile' does.
            %   It returns what Eyelink('GetQueuedData') gave, for a task that needs that too.
            [samples, linkEvents, isDrained] = Eyelink('GetQueuedData');
            while ~isDrained
                [moreSamples, moreEvents, isDrained] = Eyelink('GetQueuedData');
                samples = [samples, moreSamples]; %#ok<AGROW>
                linkEvents = [linkEvents, moreEvents]; %#ok<AGROW>
            end
            self.send(samples);
            % Between recordings a link is silent, but fixations with no samples mean that those are off.
            if isempty(samples) && ~isempty(linkEvents) && any(linkEvents(2, :) == self.ENDFIX)
                self.reportNoSamples();
            end
        end

        function send(self, samples)
            %SEND  Sends samples that the task got from Eyelink('GetQueuedData') itself.
            if ~isempty(self.clock) && (isempty(self.syncedAt) || toc(self.syncedAt) >= 1)
                self.sync();
            end
            if isempty(samples)
                if ~self.hasHadSamples
                    self.reportNoSamples();
                end
                return
            end
            self.hasHadSamples = true;
            self.missedAt = [];
            % The link's time field is unsigned, so the mark for missing data may be read either way.
            hasTime = samples(1, :) ~= -32768 & samples(1, :) ~= 2 ^ 32 - 32768;
            self.timeless = self.timeless + sum(~hasTime);
            if ~any(hasTime)
                return
            end
            % At 2000 Hz, Psychtoolbox has already added the half millisecond.
            t = samples(1, hasTime) / 1000;
            % A link that was not asked for the pupil's size has none at any time.
            carried = bitand(abs(samples(3, hasTime)), self.SAMPLE_GAZEXY + self.SAMPLE_PUPILSIZE);
            isBlink = samples(12:13, hasTime) <= 0 & repmat(carried ~= self.SAMPLE_GAZEXY, 2, 1);
            hasGaze = abs(samples(14:15, hasTime)) < 32768 & abs(samples(16:17, hasTime)) < 32768 & ~isBlink;
            pupil = samples(11 + self.eyes, hasTime);
            x = samples(13 + self.eyes, hasTime);
            y = samples(15 + self.eyes, hasTime);
            isSeen = hasGaze(self.eyes, :);
            self.client.sendGaze(t, meanWhere(x, isSeen), meanWhere(y, isSeen), ...
                'pupil', meanWhere(pupil, isSeen & pupil > 0));
            if any(isSeen(:))
                self.otherEyeDueS = [];
            else
                self.reportOtherEye(t(any(hasGaze, 1)));
            end
        end
    end

    methods (Access = private)
        function reportNoSamples(self)
            if isempty(self.missedAt)
                self.missedAt = tic;
                self.noSamplesDueS = self.NO_SAMPLES_S;
            elseif toc(self.missedAt) >= self.noSamplesDueS
                self.noSamplesDueS = toc(self.missedAt) + gazecast.internal.Complaints.REPEAT_S;
                gazecast.internal.tell(['gazecast: no samples come over the EyeLink''s link. If the tracker is ' ...
                    'recording, the third number of Eyelink(''StartRecording'') must be 1: (1, 1, 0, 1) turns them off']);
            end
        end

        function reportOtherEye(self, seenT)
            if isempty(seenT)
                return
            end
            if isempty(self.otherEyeDueS)
                self.otherEyeDueS = seenT(1) + self.OTHER_EYE_S;
            end
            if seenT(end) >= self.otherEyeDueS
                self.otherEyeDueS = seenT(end) + gazecast.internal.Complaints.REPEAT_S;
                names = {'left', 'right'};
                gazecast.internal.tell( ...
                    'gazecast: the %s eye has no gaze, and the other has; change the bridge''s ''eye''', ...
                    names{self.eyes(1)});
            end
        end

        function sync(self)
            before = feval(self.clock);
            trackerT = Eyelink('TrackerTime');
            after = feval(self.clock);
            isMeasured = trackerT > 0 && trackerT < self.UNMEASURED_S;
            % A slower reading was interrupted.
            if isMeasured && after >= before && after - before <= 0.001
                self.client.sendSync((before + after) / 2, trackerT);
                self.syncedAt = tic;
            end
        end
    end
end

function means = meanWhere(values, isValid)
values(~isValid) = 0;
means = sum(values, 1) ./ sum(isValid, 1);
end
