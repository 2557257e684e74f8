function name = joystickName(joystick)
%JOYSTICKNAME  The name for a name or for the code in the lab's analysis tables, or '' at rest.
names = {'up', 'down', 'left', 'right'};
if iscell(joystick) && isscalar(joystick)
    joystick = joystick{1};
end
if isstring(joystick)
    joystick = char(joystick);
end
isCode = isnumeric(joystick) && isscalar(joystick);
if isempty(joystick) || (isCode && (joystick == 0 || isnan(joystick)))
    name = '';
elseif isCode && any(joystick == 1:4)
    name = names{joystick};
elseif ischar(joystick) && isrow(joystick) && any(strcmpi(joystick, names))
    name = lower(joystick);
else
    error('gazecast:frame', 'joystick is up, down, left, right, a code from 0 to 4, or []');
end
end
