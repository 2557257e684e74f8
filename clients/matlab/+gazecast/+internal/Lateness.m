classdef Lateness < handle
    %LATENESS  Tells the rig when what it asked for keeps coming too late to be handed over.

    properties (Constant)
        % A late one now and then is usual. This many in a row mean that the rig's trigger cannot fire.
        LATE_IN_A_ROW = 10
        BACKLOG = 'had waited in a backlog at the daemon'
    end

    properties (Access = private)
        plural
        inARow = 0
        warnedAt = []
    end

    methods
        function self = Lateness(plural)
            self.plural = plural;
        end

        function clear(self)
            self.inARow = 0;
        end

        function count(self, cause)
            self.inARow = self.inARow + 1;
            isDue = isempty(self.warnedAt) || toc(self.warnedAt) >= gazecast.internal.Complaints.REPEAT_S;
            if self.inARow >= self.LATE_IN_A_ROW && isDue
                self.warnedAt = tic;
                gazecast.internal.tell('gazecast: withheld %d late %s in a row; the last %s', self.inARow, ...
                    self.plural, cause);
            end
        end
    end
end
