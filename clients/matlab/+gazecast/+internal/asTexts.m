function texts = asTexts(names)
%ASTEXTS  One id or kind, or a vector or a cell of them, as a cell of what the daemon writes in a key.
if ischar(names)
    names = {names};
elseif ~iscell(names)
    names = num2cell(names);
end
texts = cell(1, numel(names));
for k = 1:numel(names)
    texts{k} = gazecast.internal.asText(names{k});
end
end
