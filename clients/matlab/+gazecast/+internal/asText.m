function text = asText(name)
%ASTEXT  An id or a kind as the daemon writes it in a key.
if ~isnumeric(name)
    text = char(name);
elseif isscalar(name) && name == fix(name)
    text = sprintf('%d', name);
else
    error('gazecast:option', 'an id is text or a whole number, not %s', mat2str(name));
end
end
