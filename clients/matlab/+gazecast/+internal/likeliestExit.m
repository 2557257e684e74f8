function name = likeliestExit(chances)
%LIKELIESTEXIT  The name of the likeliest exit by a `choice` or an `intent`, or [] if there is none.
name = [];
if ~isempty(chances)
    names = {'up', 'down', 'left', 'right'};
    [~, place] = max(chances);
    name = names{place};
end
end
