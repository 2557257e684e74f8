classdef MazeGate < handle
    %MAZEGATE  Holds frames back until the daemon has said that it has their maze.
    %   Commands and frames have a socket each, so a frame could otherwise overtake its maze. It would be refused, or
    %   be read against an older maze of the same name.

    properties (Constant)
        % Two seconds of play. A daemon that takes longer over a maze has stalled, and the oldest frames are dropped.
        MOST_HELD = 120
    end

    properties (SetAccess = private)
        % Its name and rows.
        maze = []
        % 'unasked', 'asked', 'open' or 'refused'
        state = 'unasked'
        held = {}
        % What to tell the rig while the maze is refused.
        problems = {}
    end

    properties (Access = private)
        request = NaN
    end

    methods
        function use(self, maze)
            %USE  Frames from now on are in this maze. Replies come in order, so its reply also frees older frames.
            if isempty(self.maze) || ~strcmp(maze.name, self.maze.name) || ~strcmp(maze.rows, self.maze.rows)
                self.maze = maze;
                self.forget();
            end
        end

        function forget(self)
            %FORGET  The daemon may not have the maze, as after a restart.
            self.state = 'unasked';
            self.request = NaN;
            self.problems = {};
        end

        function asked(self, request)
            self.state = 'asked';
            self.request = request;
        end

        function hearReply(self, request, reply)
            if request ~= self.request
                return
            elseif reply.ok
                self.state = 'open';
            else
                self.state = 'refused';
                self.problems = {['the board''s maze was refused, so its frames are dropped: ', reply.error]};
                gazecast.internal.tell('gazecast: %s', self.problems{1});
            end
        end

        function dropped = keep(self, body)
            dropped = numel(self.held) >= self.MOST_HELD;
            self.held = [self.held(1 + dropped:end), {body}];
        end

        function bodies = release(self)
            bodies = self.held;
            self.held = {};
        end
    end
end
