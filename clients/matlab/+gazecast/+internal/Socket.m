classdef Socket < handle
    %SOCKET  One ZeroMQ connection (ZMTP 3.0, no security) on a Java channel. It never blocks, and it reconnects.

    properties (Constant)
        RETRY_S = 0.1
        % A daemon that is running takes each step of a handshake within this long.
        STEP_S = 0.5
    end

    properties (SetAccess = private)
        endpoint
        % Whether the handshake is over and, for a PUB, the daemon has subscribed.
        isReady = false
        % How often it has become ready.
        sessions = 0
        % What Java said of the last failure since it was ready, or ''.
        lastError = ''
    end

    properties (Access = private)
        type
        topics
        address
        buffer
        channel = []
        state = 'closed'
        % When it last began to connect, and when its state last moved on.
        triedAt = []
        movedAt
        inbox
        outbox
    end

    methods
        function self = Socket(type, endpoint, topics)
            parts = regexp(endpoint, '^tcp://\[?([^\]]+?)\]?:(\d+)$', 'tokens', 'once');
            if isempty(parts)
                error('gazecast:endpoint', '''%s'' is not a TCP endpoint such as tcp://127.0.0.1:5558', endpoint);
            end
            self.address = javaObject('java.net.InetSocketAddress', parts{1}, int32(str2double(parts{2})));
            self.buffer = javaMethod('allocate', 'java.nio.ByteBuffer', int32(32768));
            self.type = type;
            self.endpoint = endpoint;
            self.topics = topics;
        end

        function isSent = send(self, varargin)
            %SEND  Sends a message of these frames, unless the daemon is absent or has stopped reading.
            isSent = self.isReady && numel(self.outbox) < 262144;
            if isSent
                for k = 1:numel(varargin)
                    self.queue(double(k < numel(varargin)), varargin{k});
                end
                try
                    self.write();
                catch problem
                    self.close();
                    self.report(problem);
                    isSent = false;
                end
            end
        end

        function frames = receive(self, mostBytes)
            %RECEIVE  Moves the connection on, and returns every frame that has come.
            %   If over mostBytes have, it drops them all with the connection, which the next calls make anew.
            if nargin < 2
                mostBytes = Inf;
            end
            isOpen = true;
            try
                if ~self.isReady && ~self.connect()
                    frames = {};
                    return
                end
                if ~isempty(self.outbox)
                    self.write();
                end
                isOpen = self.read(mostBytes);
            catch problem
                isOpen = false;
                self.report(problem);
            end
            frames = {};
            if ~isempty(self.inbox)
                frames = self.parse();
            end
            if ~isOpen
                self.close();
            end
        end

        function close(self)
            if ~isempty(self.channel)
                self.channel.close();
            end
            self.channel = [];
            self.inbox = [];
            self.state = 'closed';
            self.isReady = false;
        end

        function text = located(self)
            %LOCATED  The endpoint for an error message, with why it cannot be reached where that is known.
            text = self.endpoint;
            if ~isempty(self.lastError)
                text = sprintf('%s (%s)', text, self.lastError);
            end
        end

        function isSo = isJoining(self)
            %ISJOINING  Whether a few more calls of receive may make it ready. It connects only in those calls.
            if strcmp(self.state, 'closed')
                isSo = isempty(self.triedAt) || toc(self.triedAt) > self.RETRY_S;
            else
                isSo = ~self.isReady && toc(self.movedAt) < self.STEP_S;
            end
        end
    end

    methods (Access = private)
        function isConnected = connect(self)
            if strcmp(self.state, 'closed') && self.isJoining()
                self.triedAt = tic;
                self.channel = javaMethod('open', 'java.nio.channels.SocketChannel');
                self.channel.configureBlocking(false);
                socket = self.channel.socket();
                socket.setTcpNoDelay(true);
                socket.setKeepAlive(true);
                socket.setReceiveBufferSize(int32(1048576));
                self.channel.connect(self.address);
                self.moveTo('connecting');
            end
            if strcmp(self.state, 'connecting') && self.channel.finishConnect()
                self.inbox = zeros(1, 0, 'uint8');
                self.outbox = uint8([255, zeros(1, 8), 127, 3, 0, double('NULL'), zeros(1, 48)]);
                self.moveTo('greeting');
            end
            isConnected = ~any(strcmp(self.state, {'closed', 'connecting'}));
        end

        function report(self, problem)
            % Java's sockets say what the network did with exceptions of these packages.
            pattern = '(java|sun)\.(io|net|nio\.channels)\.\w+Exception[^\r\n]*';
            cause = regexp(problem.message, pattern, 'match', 'once');
            if isempty(cause) && self.sessions == 0
                % Trying again cannot mend a call that this Java does not take.
                error('gazecast:socket', 'cannot use Java''s sockets for %s: %s', self.endpoint, problem.message);
            elseif isempty(cause)
                cause = problem.message;
            end
            % With nothing listening, the client says that the daemon does not answer. A task must not stop for
            % any other failure either, so it is told, once.
            if ~strcmp(cause, self.lastError) && ~strncmp(cause, 'java.net.ConnectException', 25)
                gazecast.internal.tell('gazecast: the connection to %s failed: %s', self.endpoint, cause);
            end
            self.lastError = cause;
        end

        function moveTo(self, state)
            self.state = state;
            self.movedAt = tic;
        end

        function queue(self, flags, body)
            count = numel(body);
            if count < 256
                head = [flags, count];
            else
                head = [flags + 2, mod(floor(count ./ 256 .^ (7:-1:0)), 256)];
            end
            self.outbox = [self.outbox, uint8(head), uint8(body)];
        end

        function write(self)
            % The padding keeps a lone byte an array on its way to Java.
            bytes = typecast([self.outbox, 0], 'int8');
            wrapped = javaMethod('wrap', 'java.nio.ByteBuffer', bytes, int32(0), int32(numel(self.outbox)));
            self.outbox = self.outbox(double(self.channel.write(wrapped)) + 1:end);
        end

        function isOpen = read(self, mostBytes)
            count = double(self.channel.read(self.buffer));
            while count > 0
                bytes = self.buffer.array();
                self.inbox = [self.inbox, typecast(reshape(bytes(1:count), 1, []), 'uint8')];
                self.buffer.clear();
                if numel(self.inbox) > mostBytes
                    self.inbox = [];
                    break
                end
                count = double(self.channel.read(self.buffer));
            end
            isOpen = count == 0;
        end

        function frames = parse(self)
            [frames, bytes, at] = deal({}, self.inbox, 1);
            if strcmp(self.state, 'greeting')
                if numel(bytes) < 64
                    return
                end
                property = [11, double('Socket-Type'), 0, 0, 0, numel(self.type), double(self.type)];
                self.queue(4, [5, double('READY'), property]);
                self.moveTo('open');
                at = 65;
            end
            while at < numel(bytes)
                flags = double(bytes(at));
                width = 1 + 7 * (bitand(flags, 2) > 0);
                if at + width > numel(bytes)
                    break
                end
                last = at + width + double(bytes(at + 1:at + width)) * 256 .^ (width - 1:-1:0).';
                if last > numel(bytes)
                    break
                end
                body = bytes(at + width + 1:last);
                at = last + 1;
                if flags >= 4
                    self.obey(body);
                elseif strcmp(self.type, 'PUB')
                    % All that a PUB hears is the daemon's subscription.
                    self.becomeReady();
                else
                    frames{end + 1} = body; %#ok<AGROW>
                end
            end
            self.inbox = bytes(at:end);
        end

        function obey(self, command)
            if strncmp(char(command(2:end)), 'READY', 5) && ~strcmp(self.type, 'PUB')
                self.becomeReady();
                for k = 1:numel(self.topics)
                    self.send([1, double(self.topics{k}), 32]);
                end
            end
        end

        function becomeReady(self)
            self.sessions = self.sessions + ~self.isReady;
            self.isReady = true;
            self.lastError = '';
        end
    end
end
