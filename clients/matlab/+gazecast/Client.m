classdef Client < handle
    %CLIENT  A rig's connection to the gazecast daemon.
    %   gc = gazecast.Client() returns once the daemon is listening. Its options are:
    %     'control'  the daemon's control socket; by default $GAZECAST_CONTROL, or else tcp://127.0.0.1:5558
    %     'origin'   what the rig calls the maze's top left tile; by default [1 3], as on the lab's 28 by 36 grid
    %     'timeout'  the seconds to wait for the daemon, here and in each command; by default 10
    %     'outlooks' true to receive the outlook of each frame; by default false
    %     'outlookMaxAgeS'  an older outlook is withheld; by default 0.1
    %     'saccades' true to receive saccades; by default false
    %     'saccadeMaxAgeS'  older news of a flight is withheld; by default 0.02
    %     'clock'    a function that reads the clock of the frames' t, which makes a saccade's age and time left exact
    %
    %   Sending, `latest`, `outlook` and `saccade` never block, and never fail because of the daemon.
    %   See also gazecast.LabGame, gazecast.Outlook, gazecast.Trigger, gazecast.EyelinkBridge, gazecast.loadExport.

    properties (SetAccess = private)
        origin
        timeout
        % How many messages could not be sent, because the daemon was absent or not reading.
        dropped = 0
    end

    % For gazecast.LabGame, as are the hidden methods.
    properties (SetAccess = private, Hidden)
        frameSeq = 0
        % As in the daemon's reply to `describe`.
        geometry
    end

    properties (Access = private)
        control = []
        % The game and gaze sockets. `gaze` is [] where the daemon gets its gaze by connecting elsewhere.
        game = []
        gaze = []
        subscriber = []
        health = []
        complaints = []
        answers = []
        % Each is [] unless the rig has asked for it, and `inboxes` lists those that it has.
        outlooks = []
        saccades = []
        inboxes = {}
        asked = 0
        arriving = 0
        % The number of the request that `command` waits on, and its reply once that has come.
        awaited = 0
        reply = []
        % How often the control, game, publish and gaze sockets had connected, at the last look.
        sessions
        mazes = {}
        gate
        % What a restarted daemon is to be told of the drift, and the run that has been told.
        drift = struct('mode', [], 'limit_tiles', [], 'offset_tiles', [])
        driftRun = ''
        % The last 'freeze' or 'learn', and the run that has been told it.
        learning = ''
        learningRun = ''
        % What the daemon's counts of its two inputs reach once it has taken all that was sent.
        expected = [0, 0]
        gazeSeq = 0
        % The newest frame's time and trial, and when it was sent.
        frame = []
        % The newest prediction, and the last moment at which it had not come.
        attention = []
        earliest
        lookedAt
        isUnread = false
        % Not yet decoded.
        outcomeBodies = {}
    end

    methods
        function self = Client(varargin)
            given = gazecast.internal.options(struct('control', getenv('GAZECAST_CONTROL'), 'origin', [1, 3], ...
                'timeout', 10, 'outlooks', false, 'outlookMaxAgeS', 0.1, 'saccades', false, ...
                'saccadeMaxAgeS', 0.02, 'clock', []), varargin);
            if ~usejava('jvm')
                error('gazecast:java', ['gazecast.Client needs Java for its sockets. Start MATLAB without -nojvm. ', ...
                    'If it has no Java, install an OpenJDK that its release supports, and name that with jenv. ', ...
                    'For Octave, install a Java runtime (Debian: default-jre-headless)']);
            end
            if isempty(given.control)
                given.control = 'tcp://127.0.0.1:5558';
            end
            self.origin = double(given.origin(:).');
            self.timeout = given.timeout;
            self.lookedAt = tic;
            self.gate = gazecast.internal.MazeGate();
            self.control = gazecast.internal.Socket('DEALER', char(given.control), {});
            try
                self.shakeHands(given);
            catch problem
                self.close();
                rethrow(problem);
            end
        end

        function close(self)
            for socket = {self.control, self.game, self.gaze, self.subscriber}
                if ~isempty(socket{1})
                    socket{1}.close();
                end
            end
            for k = 1:numel(self.inboxes)
                self.inboxes{k}.feed.socket.close();
            end
        end

        function delete(self)
            self.close();
        end

        function seq = sendFrame(self, t, trial, pacman, varargin)
            %SENDFRAME  Sends the state that reached the screen at t seconds, and returns the frame's number.
            %   'ghosts'      a row [x y] for each; NaN for an absent one
            %   'modes'       for each ghost, a name or a code: 1 and 2 normal, 3 beaten, 4 scared, 5 flashing
            %   'pellets', 'energizers'  a row [x y] for each
            %   'fruit'       [x y], or [] for none
            %   'fruitKind'   a name or a code: 3 cherry, 4 strawberry, 5 orange, 6 apple, 7 melon
            %   'joystick'    a name or a code: 1 up, 2 down, 3 left, 4 right; 0 or [] at rest
            %   'game', 'phase', 'juice', 'maze', 'tag'  as in the protocol
            %   'pacmanPx', 'ghostsPx'  for outlooks, where the actors are drawn: a row [x y] of pixels for each
            %   'ghostsHidden'  for each ghost, whether it is in the game but not drawn
            %   The codes are those of the lab's analysis tables. Its running task has others: use gazecast.LabGame.
            seq = self.frameSeq + 1;
            self.send(1, 'frame ', gazecast.internal.frameBody(seq, t, trial, pacman, varargin, self.origin));
            self.frameSeq = seq;
            self.frame = struct('t', t, 'trial', {trial}, 'sentAt', tic);
        end

        function seq = sendObjects(self, t, trial, objects, varargin)
            %SENDOBJECTS  Sends all that reached the screen at t seconds, in any task, and returns the frame's number.
            %   objects is a struct array or a cell of structs, with the fields id, kind, x and y, and perhaps radius
            %   and hidden. Pixels count from the top left. Its options are 'phase' and 'tag'.
            seq = self.frameSeq + 1;
            self.send(1, 'objects ', gazecast.internal.objectsBody(seq, t, trial, objects, varargin));
            self.frameSeq = seq;
            self.frame = struct('t', t, 'trial', {trial}, 'sentAt', tic);
        end

        function sendGaze(self, t, x, y, varargin)
            %SENDGAZE  Sends one sample or many: seconds, and pixels from the screen's top left. NaN is lost gaze.
            %   Its options are 'pupil', and 'clock', which is 'tracker' or 'game'.
            given = gazecast.internal.options(struct('pupil', NaN(size(t)), 'clock', 'tracker'), varargin);
            if any([numel(x), numel(y), numel(given.pupil)] ~= numel(t))
                error('gazecast:gaze', 't, x, y and pupil need as many values each');
            end
            for first = 1:4096:numel(t)
                batch = first:min(first + 4095, numel(t));
                self.gazeSeq = self.gazeSeq + 1;
                self.send(2, 'gaze ', gazecast.internal.gazeBody(self.gazeSeq, t(batch), x(batch), y(batch), ...
                    given.pupil(batch), char(given.clock)));
            end
        end

        function sendSync(self, gameT, trackerT)
            %SENDSYNC  Sends the two clocks, read together, in seconds.
            self.send(1, 'sync ', struct('game_t', gameT, 'tracker_t', trackerT));
        end

        function sendEvent(self, t, label, varargin)
            %SENDEVENT  Records what the rig did.
            %   Its options are 'attention' (the prediction acted on), 'data', and 'exclude': [t0 t1], a span
            %   whose gaze teaches nothing.
            given = gazecast.internal.options(struct('attention', [], 'data', [], 'exclude', []), varargin);
            if isa(given.attention, 'gazecast.Outlook')
                error('gazecast:option', 'attention takes the prediction for a junction; for an outlook, give data');
            elseif isfield(given.attention, 'onset_t')
                error('gazecast:option', 'attention takes the prediction for a junction; for a saccade, give data');
            end
            body = struct('t', t, 'label', label, 'data', {given.data}, 'exclude', given.exclude);
            % A restarted daemon numbers its predictions afresh, and would credit the event to another.
            self.tend();
            if ~isempty(given.attention) && self.health.isPresent(given.attention.run)
                body.attention_seq = given.attention.seq;
            end
            self.send(1, 'event ', body);
        end

        function sendTrial(self, game, varargin)
            %SENDTRIAL  Sends a trial of the feature-learning task or, with game alone, starts a game.
            %   Its options are 'id', 'chosen', 'rewarded', and either 'looking' or 'areas' (a row
            %   [feature x0 y0 x1 y1] for each) with 'span', [start end]. The answer comes from `focus`.
            % A trial that cannot even be sent is not answered by the one before.
            self.answers.forget();
            body = gazecast.internal.options( ...
                struct('id', [], 'chosen', [], 'rewarded', false, 'looking', [], 'areas', [], 'span', []), varargin);
            body.game = game;
            if ~isempty(body.areas)
                body.areas = struct('feature', num2cell(body.areas(:, 1)), 'rect', num2cell(body.areas(:, 2:5), 2));
                body.start = body.span(1);
                body.end_ = body.span(2);
            end
            self.tend();
            isSent = self.send(1, 'trial ', rmfield(body, 'span'));
            self.answers.expect(body, isSent);
        end

        function prediction = latest(self, timeout)
            %LATEST  The newest prediction, if one has come since the last was handed over, or else [].
            self.tend();
            started = tic;
            while ~self.hasNews() && nargin > 1 && self.linger(started, timeout)
            end
            prediction = [];
            if self.hasNews()
                prediction = self.handOver();
            end
        end

        function prediction = waitFor(self, seq, timeout)
            %WAITFOR  The prediction for the frame that sendFrame numbered so.
            %   Most frames trigger none, and for those it returns [] after the whole timeout (default 0.005 s).
            if nargin < 3
                timeout = 0.005;
            end
            self.tend();
            started = tic;
            while ~(self.newestFrame() >= seq && self.newestFrame() <= self.frameSeq) && self.linger(started, timeout)
            end
            prediction = [];
            if self.newestFrame() == seq
                prediction = self.handOver();
            end
        end

        function found = outlook(self, timeout)
            %OUTLOOK  The newest gazecast.Outlook, if one has come since the last was handed over and it is still
            %   current, or else [].
            inbox = self.outlookInbox();
            self.tend();
            started = tic;
            found = inbox.takeUnread(self.health, self.frame);
            while isempty(found) && nargin > 1 && self.linger(started, timeout)
                found = inbox.takeUnread(self.health, self.frame);
            end
        end

        function found = outlookFor(self, seq, timeout)
            %OUTLOOKFOR  The outlook for the frame that sendObjects or sendFrame numbered so, if it is the newest and
            %   current, or else []. It waits up to timeout (default 0.005 s).
            if nargin < 3
                timeout = 0.005;
            end
            inbox = self.outlookInbox();
            isReached = @(answered) answered == seq || (answered > seq && answered <= self.frameSeq);
            self.tend();
            started = tic;
            while ~isReached(inbox.frameSeq(self.health)) && self.linger(started, timeout)
            end
            found = [];
            if inbox.frameSeq(self.health) == seq
                found = inbox.take(self.health, self.frame);
            end
        end

        function found = saccade(self, timeout, varargin)
            %SACCADE  The newest news of a saccade, in any phase, if it has not been handed over and is still current,
            %   or else []. It is a struct with the keys of the `saccade` message, and age_s, left_s and
            %   landing_display_px. It waits up to timeout (default 0).
            %   The option 'meanwhile' is a function that is called over and over during a wait. Give it a bridge's
            %   forward, to send gaze as it comes.
            if nargin < 2
                timeout = 0;
            end
            given = gazecast.internal.options(struct('meanwhile', []), varargin);
            inbox = self.saccadeInbox();
            found = self.waitClosely(@() inbox.takeUnread(self.health, self.frame), timeout, given.meanwhile, '');
        end

        function found = waitForSaccade(self, timeout, varargin)
            %WAITFORSACCADE  A saccade that is in flight now, or [] after timeout. It gives each saccade once.
            %   'id' or 'kind'  one or a list: it must most likely be going to such an object
            %   'chance'        the least chance of that; by default 0.5
            %   'leftS'         the least time that it has to go; by default 0
            %   'meanwhile'     as in `saccade`
            wanted = gazecast.internal.wantedSaccade(varargin);
            inbox = self.saccadeInbox();
            look = @() inbox.catchWanted(wanted, self.health, self.frame);
            found = self.waitClosely(look, timeout, wanted.meanwhile, '');
        end

        function found = saccadeEnd(self, saccade, timeout, varargin)
            %SACCADEEND  That saccade's last message, 'landed' or 'lost', or [] until it has come.
            %   It waits up to timeout (default 0), and takes the option 'meanwhile'.
            if nargin < 3
                timeout = 0;
            end
            given = gazecast.internal.options(struct('meanwhile', []), varargin);
            inbox = self.saccadeInbox();
            found = self.waitClosely(@() inbox.endOf(saccade, self.frame), timeout, given.meanwhile, saccade.run);
        end

        function found = outcomes(self, varargin)
            %OUTCOMES  A struct array of those that have come since the last call, oldest first.
            %   A restarted daemon numbers its predictions afresh, so match them by run as well as attention_seq.
            %   With the option 'earlierRuns' false, those from before a restart are left out, with a warning.
            given = gazecast.internal.options(struct('earlierRuns', true), varargin);
            self.settle();
            found = cellfun(@unpackOutcome, self.outcomeBodies, 'UniformOutput', false);
            self.outcomeBodies = {};
            run = self.health.run;
            isKept = cellfun(@(outcome) given.earlierRuns || strcmp(outcome.run, run), found);
            if ~all(isKept)
                gazecast.internal.tell('gazecast: left out %d outcomes from before the restart', sum(~isKept));
            end
            found = [found{logical(isKept)}];
        end

        function found = focus(self, timeout)
            %FOCUS  The answer to the last sendTrial. [] if that has none, or if the filter has since started afresh.
            self.settle();
            started = tic;
            while ~self.isAnswered() && nargin > 1 && self.linger(started, timeout)
            end
            found = [];
            if self.isAnswered()
                found = self.answers.focus;
            end
        end

        function isAlive = alive(self)
            %ALIVE  False once the daemon has closed its connections or been silent for 3 s, until it is back.
            %   The first look after a pause or a restart asks the daemon, and waits up to 0.5 s for its answer.
            self.settle();
            isAlive = self.health.isAlive;
        end

        function texts = warnings(self)
            %WARNINGS  A cell of what is wrong now: the daemon's warnings, a failed engine or recording, or that it
            %   does not answer.
            texts = {self.health.NO_ANSWER};
            if self.alive()
                texts = [self.complaints.standing(), self.gate.problems];
            end
        end

        function scores = turns(self)
            %TURNS  The running scores of choice and intent, up to a second old. [] if the daemon is gone or gives none.
            scores = [];
            isAlive = self.alive();
            newest = self.complaints.status;
            if isAlive && self.health.isPresent(newest.run) && isfield(newest, 'turns')
                scores = newest.turns;
            end
        end

        function count = restarts(self)
            %RESTARTS  How often the daemon has been seen to restart.
            self.settle();
            count = self.health.restarts;
        end

        function reply = command(self, cmd, varargin)
            %COMMAND  Sends any control command, with name-value pairs as its keys, and waits for the reply.
            started = tic;
            self.tend();
            while ~self.control.isReady && self.linger(started, self.timeout)
            end
            self.reply = [];
            self.awaited = self.post([{'cmd', cmd}, varargin]);
            while isempty(self.reply) && self.linger(started, self.timeout)
            end
            if isempty(self.reply)
                error('gazecast:unavailable', 'no answer to %s from %s; is `gazecast serve` running there?', ...
                    cmd, self.control.located());
            end
            reply = self.reply;
            if ~reply.ok
                error('gazecast:refused', '%s: %s', cmd, reply.error);
            end
        end

        function reply = status(self)
            reply = self.command('status');
        end

        function flush(self)
            %FLUSH  Waits until the daemon has taken as many messages as this client has sent.
            self.sendHeld(self.timeout);
            started = tic;
            while true
                pong = self.command('ping');
                if all([pong.taken.game, pong.taken.gaze] >= self.expected)
                    return
                elseif ~self.linger(started, self.timeout)
                    error('gazecast:unavailable', 'the daemon has not taken all that was sent');
                end
            end
        end

        function addMaze(self, name, rows)
            %ADDMAZE  Gives the daemon a maze (a char matrix, or a cell of rows), now and after each restart.
            keys = {'name', name, 'rows', cellstr(rows)};
            self.command('maze', keys{:});
            self.mazes{end + 1} = [{'cmd', 'maze'}, keys];
        end

        function reset(self)
            %RESET  Makes the daemon forget the filters, the drift and all that this run has learned of the player.
            self.commandInOrder('reset');
            self.refreshDrift();
            if ~isempty(self.outlooks)
                self.outlooks.forget(self.frameSeq);
            end
            self.answers.forget();
            self.isUnread = false;
            self.drift.offset_tiles = [];
        end

        function state = player(self, action)
            %PLAYER  Controls the model of the player behind intent, and returns its state.
            %   'freeze' stops its learning, and 'learn' resumes it; a restarted daemon is told so again. 'reset' goes
            %   back to the player that the run began with, and 'save' writes its file now.
            answer = self.commandInOrder('player', 'action', char(action));
            state = answer.player;
            if any(strcmp(action, {'freeze', 'learn'}))
                self.learning = char(action);
                self.learningRun = self.health.run;
            end
        end

        function drift = setDrift(self, varargin)
            %SETDRIFT  Changes what is given of the drift correction, and returns its state.
            %   'mode'         'follow', 'frozen' or 'off'
            %   'limitTiles'   the correction is never longer
            %   'offsetTiles'  a known drift [x y], as measured minus true gaze
            %   A restarted daemon is given the mode, the limit and a frozen offset again.
            given = gazecast.internal.options(struct('mode', [], 'limitTiles', [], 'offsetTiles', []), varargin);
            drift = self.commandDrift('mode', given.mode, 'limit_tiles', given.limitTiles, ...
                'offset_tiles', given.offsetTiles);
            if ~isempty(given.mode)
                self.drift.mode = given.mode;
            end
            if ~isempty(given.limitTiles)
                self.drift.limit_tiles = given.limitTiles;
            end
        end

        function drift = anchorDrift(self, atPx, startT, endT)
            %ANCHORDRIFT  Says that the player fixated the pixel [x y] over a span of game time.
            %   Send that span's gaze first. It returns the drift correction's state.
            drift = self.commandDrift('anchor', struct('at_px', atPx, 'start', startT, 'end_', endT));
        end

        function finish(self)
            %FINISH  Says that play is over, so that every open prediction gets its outcome.
            self.commandInOrder('finish');
        end

        function path = startRecording(self, name)
            %STARTRECORDING  Records to a new file in the daemon's recording.folder, and returns its path.
            if nargin < 2
                name = [];
            end
            answer = self.commandInOrder('record', 'action', 'start', 'name', name);
            path = answer.path;
        end

        function path = stopRecording(self)
            answer = self.commandInOrder('record', 'action', 'stop');
            path = answer.path;
        end

        function shutdown(self)
            self.commandInOrder('shutdown');
        end
    end

    methods (Hidden)
        function sendOnMaze(self, body, t, trial, maze)
            %SENDONMAZE  Sends a packed frame, numbered frameSeq + 1, as soon as the daemon has its maze.
            self.frameSeq = self.frameSeq + 1;
            self.frame = struct('t', t, 'trial', trial, 'sentAt', tic);
            self.gate.use(maze);
            if toc(self.lookedAt) > 0.05 || ~strcmp(self.gate.state, 'open')
                self.dropped = self.dropped + self.gate.keep(body);
                self.tend();
            else
                self.deliver(1, [uint8('frame '), body]);
            end
        end

        function sendHeld(self, timeout)
            %SENDHELD  Waits until no frame is held for its maze.
            started = tic;
            while ~isempty(self.gate.held) && self.linger(started, timeout)
            end
        end
    end

    methods (Access = private)
        function shakeHands(self, given)
            described = self.command('describe');
            if described.v ~= 1
                error('gazecast:version', 'the daemon speaks protocol %d, and this client 1', described.v);
            end
            self.geometry = described.geometry;
            % A socket that is bound to every address is reached at the control socket's.
            host = regexprep(self.control.endpoint, ':\d+$', '');
            locate = @(name) regexprep(described.config.sockets.(name), '^tcp://(0\.0\.0\.0|\[::\])', host);
            topics = {'attention', 'outcome', 'focus', 'status'};
            self.subscriber = gazecast.internal.Socket('SUB', locate('publish'), topics);
            self.game = gazecast.internal.Socket('PUB', locate('game'), {});
            sockets = {self.subscriber, self.game};
            if ~strncmp(locate('gaze'), '>', 1)
                self.gaze = gazecast.internal.Socket('PUB', locate('gaze'), {});
                sockets{3} = self.gaze;
            end
            started = tic;
            for socket = sockets
                while ~socket{1}.isReady
                    if ~self.linger(started, self.timeout)
                        error('gazecast:unavailable', 'cannot reach the daemon at %s', socket{1}.located());
                    end
                    socket{1}.receive();
                end
            end
            self.openInboxes(locate('publish'), given, described);
            status = self.status();
            self.expected = [status.inputs.game.received, status.inputs.gaze.received];
            startedAt = tic;
            self.complaints = gazecast.internal.Complaints(status, @() toc(startedAt));
            if given.saccades
                self.saccades.review(status);
            end
            self.answers = gazecast.internal.Answers(described.config.task.features);
            self.sessions = self.countSessions();
            self.health = gazecast.internal.Health(status.run);
        end

        function openInboxes(self, endpoint, given, described)
            if given.saccades
                if ~isfield(described.config, 'saccade')
                    error('gazecast:version', 'this daemon is from a release that reports no saccades; update it');
                end
                self.saccades = gazecast.internal.SaccadeInbox(endpoint, given.saccadeMaxAgeS, given.clock, described);
                self.inboxes{end + 1} = self.saccades;
            end
            if given.outlooks
                if ~isfield(described, 'outlook')
                    error('gazecast:version', 'this daemon is from a release that makes no outlooks; update it');
                end
                self.outlooks = gazecast.internal.OutlookInbox(endpoint, given.outlookMaxAgeS, described, self.origin);
                self.inboxes{end + 1} = self.outlooks;
            end
            % The very first frame has an outlook, so it waits until the subscriptions are sure to be in place.
            started = tic;
            while ~all(cellfun(@(inbox) inbox.feed.isSubscribed, self.inboxes))
                if ~self.linger(started, self.timeout)
                    error('gazecast:unavailable', 'nothing comes from the daemon''s publish socket at %s', endpoint);
                end
                for k = 1:numel(self.inboxes)
                    self.inboxes{k}.tend();
                end
            end
        end

        function inbox = saccadeInbox(self)
            inbox = self.saccades;
            if isempty(inbox)
                error('gazecast:option', 'this client gets no saccades: make it with ''saccades'', true');
            end
        end

        function found = waitClosely(self, look, timeout, meanwhile, run)
            % Most turns read only the saccades' socket, since reading them all takes a good part of a millisecond.
            % Given a run, it gives up once that is over.
            started = tic;
            while true
                if ~isempty(meanwhile)
                    feval(meanwhile);
                end
                if toc(self.lookedAt) > 0.05 || ~self.health.isSettled || ~self.health.isAlive
                    self.tend();
                else
                    self.saccades.tend();
                end
                found = look();
                isHopeless = ~isempty(run) && ~strcmp(run, self.health.run);
                if ~isempty(found) || ~(toc(started) < timeout) || isHopeless
                    return
                end
                if isempty(meanwhile)
                    rest();
                end
            end
        end

        function refreshDrift(self)
            % A landing on the display takes the drift from status, and the next may be a second away.
            if ~isempty(self.saccades)
                self.status();
            end
        end

        function inbox = outlookInbox(self)
            inbox = self.outlooks;
            if isempty(inbox)
                error('gazecast:option', 'this client gets no outlooks: make it with ''outlooks'', true');
            end
        end

        function drift = commandDrift(self, varargin)
            answer = self.commandInOrder('drift', varargin{:});
            drift = answer.drift;
            self.drift.offset_tiles = [];
            if strcmp(drift.mode, 'frozen')
                self.drift.offset_tiles = drift.offset_tiles;
            end
            self.driftRun = self.health.run;
            self.refreshDrift();
        end

        function reply = commandInOrder(self, varargin)
            % Commands have their own socket, and could overtake frames.
            self.flush();
            reply = self.command(varargin{:});
        end

        function number = post(self, pairs)
            % Requests are numbered, so that a late reply is never taken for the next one's.
            self.asked = self.asked + 1;
            number = self.asked;
            request = cell2struct(pairs(2:2:end), cellfun(@char, pairs(1:2:end), 'UniformOutput', false), 2);
            self.control.send(sprintf('%d', number), [], gazecast.internal.pack(request));
        end

        function isSent = send(self, index, topic, body)
            if index == 2 && isempty(self.gaze)
                error('gazecast:endpoint', 'the daemon connects elsewhere for its gaze, and takes none from here');
            end
            % A task that only sends must still reconnect and read. One that calls `latest` has just done so.
            if toc(self.lookedAt) > 0.05
                self.tend();
            end
            if isstruct(body)
                body = gazecast.internal.pack(body);
            end
            isSent = self.deliver(index, [uint8(topic), body]);
        end

        function isSent = deliver(self, index, message)
            sockets = {self.game, self.gaze};
            isSent = sockets{index}.send(message);
            self.expected(index) = self.expected(index) + isSent;
            self.dropped = self.dropped + ~isSent;
        end

        function isInTime = linger(self, started, timeout)
            % One turn of a wait.
            isInTime = toc(started) < timeout;
            if isInTime
                rest();
                self.tend();
            end
        end

        function settle(self)
            % Waits, if it has to, until the daemon has said that it is there and which run it is. The limit ends
            % the wait should its connections keep coming and going.
            self.tend();
            started = tic;
            while (~self.health.isSettled || self.isJoining()) && self.linger(started, 2)
            end
        end

        function isSo = isJoining(self)
            isSo = ~self.health.isAlive && (self.control.isJoining() || self.game.isJoining() ...
                || self.subscriber.isJoining() || (~isempty(self.gaze) && self.gaze.isJoining()) ...
                || any(cellfun(@(inbox) inbox.feed.socket.isJoining(), self.inboxes)));
        end

        function counts = countSessions(self)
            counts = [self.control.sessions, self.game.sessions, self.subscriber.sessions, 0];
            if ~isempty(self.gaze)
                counts(4) = self.gaze.sessions;
            end
        end

        function tend(self)
            % Takes whatever has come on any socket.
            statuses = self.takeReplies(self.control.receive());
            if isempty(self.health)
                return
            end
            self.game.receive();
            frames = self.subscriber.receive();
            isConnected = self.game.isReady && self.control.isReady && self.subscriber.isReady;
            if ~isempty(self.gaze)
                self.gaze.receive();
                isConnected = isConnected && self.gaze.isReady;
            end
            for k = 1:numel(self.inboxes)
                inbox = self.inboxes{k};
                inbox.tend();
                % The daemon is not back until these are, but dropping a backlog of them is no sign that it has gone.
                isConnected = isConnected && (self.health.isAlive || inbox.feed.socket.isReady);
            end
            self.tendConnections();
            if ~isempty(self.gate.maze)
                self.tendGate();
            end
            if ~isempty(frames)
                statuses = [self.takeOutputs(frames), statuses];
            end
            for k = 1:numel(statuses)
                % What a daemon said before it went is no longer so.
                if isConnected && strcmp(statuses{k}.run, self.health.run)
                    self.complaints.review(statuses{k});
                    self.answers.expire(statuses{k}.seq);
                    if ~isempty(self.saccades)
                        self.saccades.review(self.complaints.status);
                    end
                end
            end
            if ~isempty(self.driftRun) && self.control.isReady && ~strcmp(self.driftRun, self.health.run)
                self.driftRun = self.health.run;
                self.post({'cmd', 'drift', 'mode', self.drift.mode, 'limit_tiles', self.drift.limit_tiles, ...
                    'offset_tiles', self.drift.offset_tiles});
            end
            if ~isempty(self.learning) && self.control.isReady && ~strcmp(self.learningRun, self.health.run)
                self.learningRun = self.health.run;
                self.post({'cmd', 'player', 'action', self.learning});
            end
            if self.health.judge(isConnected)
                self.post({'cmd', 'status'});
            end
            self.lookedAt = tic;
        end

        function tendGate(self)
            gate = self.gate;
            isConnected = self.control.isReady && self.game.isReady;
            if isConnected && strcmp(gate.state, 'unasked')
                gate.asked(self.post({'cmd', 'maze', 'name', gate.maze.name, 'rows', cellstr(gate.maze.rows)}));
            elseif ~isConnected || strcmp(gate.state, 'refused')
                self.dropped = self.dropped + numel(gate.release());
            elseif strcmp(gate.state, 'open')
                for body = gate.release()
                    self.deliver(1, [uint8('frame '), body{1}]);
                end
            end
            if ~isConnected
                % The next daemon may be another.
                gate.forget();
            end
        end

        function tendConnections(self)
            isNew = self.countSessions() ~= self.sessions;
            if ~any(isNew)
                return
            end
            self.sessions = self.countSessions();
            self.health.reconnect();
            if isNew(1)
                self.expected = [0, 0];
                cellfun(@(pairs) self.post(pairs), [self.mazes, {{'cmd', 'describe'}}]);
            end
            if any(isNew(1:2))
                self.gate.forget();
            end
            if isNew(2)
                self.answers.reconnect();
            end
        end

        function statuses = takeReplies(self, frames)
            % A reply is its request's number, an empty frame and a map.
            statuses = {};
            for k = 1:numel(frames)
                if isempty(frames{k})
                    continue
                elseif frames{k}(1) < 128
                    self.arriving = str2double(char(frames{k}));
                    continue
                end
                answer = gazecast.internal.unpack(frames{k});
                if self.arriving == self.awaited
                    self.reply = answer;
                end
                if isempty(self.health)
                    continue
                end
                self.health.hearReply(answer);
                self.gate.hearReply(self.arriving, answer);
                if isfield(answer, 'warnings')
                    statuses{end + 1} = answer; %#ok<AGROW>
                elseif isfield(answer, 'config')
                    self.geometry = answer.geometry;
                    self.answers.features = answer.config.task.features;
                    for j = 1:numel(self.inboxes)
                        self.inboxes{j}.configure(answer);
                    end
                end
            end
        end

        function statuses = takeOutputs(self, frames)
            % Where it will do, only the newest of a topic is decoded, so that catching up after a stall is quick.
            initials = cellfun(@(frame) char(frame(1)), frames);
            for k = find(initials == 'o')
                self.outcomeBodies{end + 1} = frames{k}(numel('outcome ') + 1:end);
            end
            self.outcomeBodies = self.outcomeBodies(max(1, end - 9999):end);
            for k = find(initials == 'a', 1, 'last')
                self.attention = gazecast.internal.unpack(frames{k}(numel('attention ') + 1:end));
                self.earliest = self.lookedAt;
                self.isUnread = true;
                self.health.hear(self.attention.run);
            end
            places = find(initials == 'f');
            if ~self.answers.hasSent
                places = places(max(1, end):end);
            end
            for k = places
                answer = gazecast.internal.unpack(frames{k}(numel('focus ') + 1:end));
                self.health.hear(answer.run);
                self.answers.take(answer);
            end
            statuses = {};
            for k = find(initials == 's', 1, 'last')
                statuses = {gazecast.internal.unpack(frames{k}(numel('status ') + 1:end))};
                self.health.hear(statuses{1}.run);
            end
        end

        function isSo = hasNews(self)
            % While the connection is down, or has just been made anew, another run may have begun.
            isSo = self.isUnread && self.control.isReady && self.health.isPresent(self.attention.run);
        end

        function isSo = isAnswered(self)
            isSo = ~isempty(self.answers.focus) && self.health.isPresent(self.answers.focus.run);
        end

        function seq = newestFrame(self)
            seq = -1;
            if ~isempty(self.attention)
                seq = self.attention.frame_seq;
            end
        end

        function p = handOver(self)
            p = self.attention;
            self.isUnread = false;
            last = self.frame;
            if isempty(last)
                % With no frames of its own, a client knows only the earliest that the prediction can have come.
                last = struct('t', p.frame_t, 'trial', p.trial, 'sentAt', self.earliest);
            end
            isInWindow = p.frame_t <= last.t && last.t + toc(last.sentAt) <= p.expires_t;
            p.stale = p.stale || ~isInWindow || ~isequal(last.trial, p.trial) || ~self.health.isPresent(p.run);
            p.junction = p.junction + self.origin;
            if ~isfield(p, 'intent')
                % An older daemon gives neither.
                p.intent = [];
                p.joystick_ok = false;
            end
            p.turn = gazecast.internal.likeliestExit(p.choice);
            p.intent_turn = gazecast.internal.likeliestExit(p.intent);
            p.rollout = reshape(typecast(p.rollout, 'single'), 14, 16).';
            for name = {'condensed', 'forecast', 'forecast_tracker'}
                if ~isempty(p.(name{1}))
                    p.(name{1}) = reshape(typecast(p.(name{1}), 'single'), 28, 32).';
                end
            end
        end
    end
end

function rest()
% MATLAB's `pause` would run callbacks and redraw figures.
javaMethod('parkNanos', 'java.util.concurrent.locks.LockSupport', int64(200000));
end

function outcome = unpackOutcome(bytes)
outcome = gazecast.internal.unpack(bytes);
if ~isfield(outcome, 'looking_raw')
    % An older daemon does not give it.
    outcome.looking_raw = [];
end
end
