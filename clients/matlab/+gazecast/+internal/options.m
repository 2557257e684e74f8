function values = options(values, pairs)
%OPTIONS  A struct of defaults, overridden by name-value pairs in any letter case.
if mod(numel(pairs), 2)
    error('gazecast:option', 'options come in pairs of a name and a value');
end
names = fieldnames(values);
for k = 1:2:numel(pairs)
    known = strcmpi(pairs{k}, names);
    if ~any(known)
        error('gazecast:option', 'unknown option ''%s''; the options are %s', char(pairs{k}), strjoin(names.', ', '));
    end
    values.(names{known}) = pairs{k + 1};
end
end
