classdef Outlook
    %OUTLOOK  The forecast of gaze from one frame, as gazecast.Client's `outlook` and `outlookFor` give it.
    %   Each method takes s, one of the config's horizons, in seconds.
    %   Ids and kinds are any text, so they are never field names. A list of chances is a struct of two rows: the cell
    %   `names` and the numbers `chances`.

    properties (SetAccess = private)
        % As in the `outlook` message.
        seq
        run
        frame_seq
        frame_t
        trial
        tag
        % Where gaze is at the frame: at_px, and the id (`object`) and the `kind` of what it is on. Each may be [].
        now
        drift_px
        % A struct for each horizon: s, mixture (a row [weight x y sd_x sd_y] for each Gaussian), anywhere, peak_px,
        % and the lists of chances `objects` and `kinds`.
        ahead
        belief
        gaze_ok
        latency_us
        % How long after frame_t the client handed it over. Horizons count from frame_t.
        age_s
        % The screen's width and height.
        screen_px
        % In Pac-Man, the junction that he is nearing or is on, in the rig's tiles, the chance of each exit should he
        % cross it, and the likeliest one's name. Each is [] if there is none.
        junction = []
        intent = []
        intent_turn = []
        % Whether a joystick went into intent, be that at rest.
        joystick_ok = false
    end

    methods
        function self = Outlook(body, ageS, screenPx, origin)
            if nargin < 4
                origin = [0, 0];
            end
            self.seq = body.seq;
            self.run = body.run;
            self.frame_seq = body.frame_seq;
            self.frame_t = body.frame_t;
            self.trial = body.trial;
            self.tag = body.tag;
            self.now = body.now;
            self.drift_px = body.drift_px;
            self.ahead = body.ahead;
            self.belief = body.belief;
            self.gaze_ok = body.gaze_ok;
            self.latency_us = body.latency_us;
            self.age_s = ageS;
            self.screen_px = screenPx;
            % An older daemon gives none of these.
            if isfield(body, 'junction') && ~isempty(body.junction)
                self.junction = body.junction + origin;
                self.intent = body.intent;
                self.intent_turn = gazecast.internal.likeliestExit(body.intent);
                self.joystick_ok = body.joystick_ok;
            end
        end

        function entry = at(self, s)
            %AT  The entry of `ahead` for a horizon.
            entries = self.ahead;
            % The margin lets a horizon be the result of arithmetic, such as 3 * 0.1.
            place = find(abs([entries.s] - s) < 1e-6, 1);
            if isempty(place)
                configured = sprintf(', %g', entries.s);
                error('gazecast:horizon', 'there is no outlook at %g s: the daemon''s [outlook] horizons are %s', ...
                    s, configured(3:end));
            end
            entry = entries(place);
        end

        function p = chance(self, s, by, names)
            %CHANCE  chance(s, 'id', 3) is the chance that gaze is on that object, and chance(s, 'kind', 'prey') that
            %   it is on any of that kind. Given a vector or a cell, it is the chance of any of them.
            %   It is 0 for one that is absent, and for one whose chance is 0.01 or less.
            if nargin < 4 || ~any(strcmpi(by, {'id', 'kind'}))
                error('gazecast:option', 'chance takes a horizon, ''id'' or ''kind'', and which one');
            end
            entry = self.at(s);
            listed = entry.kinds;
            if strcmpi(by, 'id')
                listed = entry.objects;
            end
            names = gazecast.internal.asTexts(names);
            isNamed = false(size(listed.chances));
            for k = 1:numel(names)
                isNamed = isNamed | strcmp(listed.names, names{k});
            end
            % Gaze is on one object at most, so the chances add.
            p = min(1, sum(listed.chances(isNamed)));
        end

        function px = peakPx(self, s)
            %PEAKPX  The likeliest place on the display, [x y].
            entry = self.at(s);
            px = entry.peak_px;
        end

        function p = chanceInRect(self, s, rect, varargin)
            %CHANCEINRECT  The chance that gaze is in [left top right bottom].
            %   Its option 'pixels' is 'display', where the rig draws (the default), or 'tracker', drift included.
            rect = double(rect(:).');
            if numel(rect) ~= 4 || ~all(rect(1:2) <= rect(3:4))
                error('gazecast:region', 'a rectangle is [left top right bottom], but this is %s', mat2str(rect));
            end
            shift = self.toTracker(varargin);
            p = gazecast.internal.regionChance(self.at(s), self.screen_px, 'rect', rect + [shift, shift]);
        end

        function p = chanceInCircle(self, s, centre, radius, varargin)
            %CHANCEINCIRCLE  The chance that gaze is within radius pixels of [x y]. Its option is that of chanceInRect.
            circle = [double(centre(:).'), double(radius)];
            if numel(circle) ~= 3 || ~all(isfinite(circle)) || radius <= 0
                error('gazecast:region', 'a circle needs a finite centre [x y] and a radius over 0');
            end
            shift = self.toTracker(varargin);
            p = gazecast.internal.regionChance(self.at(s), self.screen_px, 'circle', circle + [shift, 0]);
        end
    end

    methods (Access = private)
        function shift = toTracker(self, pairs)
            % What to add to a place, since the mixture is in the tracker's pixels.
            given = gazecast.internal.options(struct('pixels', 'display'), pairs);
            if ~any(strcmpi(given.pixels, {'display', 'tracker'}))
                error('gazecast:option', 'pixels is ''display'' or ''tracker''');
            end
            shift = self.drift_px * strcmpi(given.pixels, 'display');
        end
    end
end
