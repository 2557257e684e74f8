function tell(varargin)
%TELL  Writes to the rig's console, as the warning gazecast:daemon. It takes the arguments of sprintf.
before = warning('off', 'backtrace');
warning('gazecast:daemon', '%s', sprintf(varargin{:}));
warning(before.state, 'backtrace');
end
