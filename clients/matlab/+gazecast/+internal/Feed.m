classdef Feed < handle
    %FEED  A connection of its own for a frequent topic, so that a pile of its messages cannot crowd out another's.

    properties (Constant)
        % After this long without a look, a backlog of over this many bytes is dropped unread.
        PAUSE_S = 0.5
        BACKLOG_BYTES = 65536
    end

    properties (SetAccess = private)
        socket
        % Whether a status has come. It is subscribed to last, so that shows that the topic will come too.
        isSubscribed = false
    end

    properties (Access = private)
        lookedAt
    end

    methods
        function self = Feed(endpoint, topic)
            self.socket = gazecast.internal.Socket('SUB', endpoint, {topic, 'status'});
            self.lookedAt = tic;
        end

        function [frames, earliest] = receive(self)
            %RECEIVE  The topic's messages, oldest first, and the last moment at which they had not come.
            % More of a long backlog may wait at the daemon, and would seem new. A new connection is rid of it all.
            earliest = self.lookedAt;
            mostBytes = Inf;
            if toc(earliest) > self.PAUSE_S
                mostBytes = self.BACKLOG_BYTES;
            end
            frames = self.socket.receive(mostBytes);
            self.lookedAt = tic;
            for k = numel(frames):-1:1
                self.isSubscribed = true;
                % Of the topics, only status has a t there.
                if frames{k}(2) == 't'
                    frames(k) = [];
                end
            end
        end
    end
end
