function wanted = wantedSaccade(pairs)
%WANTEDSACCADE  The options of waitForSaccade, checked. `field` is 'object', 'kind', or '' for any saccade.
wanted = gazecast.internal.options(struct('id', NaN, 'kind', NaN, 'chance', [], 'leftS', 0, 'meanwhile', []), pairs);
% An empty list is one that no saccade meets, so NaN stands for none given.
isGiven = @(value) ~(isnumeric(value) && isscalar(value) && isnan(value));
wanted.field = '';
names = {};
if isGiven(wanted.id) && isGiven(wanted.kind)
    error('gazecast:option', 'a saccade is waited for by either id or kind');
elseif isGiven(wanted.id)
    wanted.field = 'object';
    names = wanted.id;
elseif isGiven(wanted.kind)
    wanted.field = 'kind';
    names = wanted.kind;
elseif ~isempty(wanted.chance)
    error('gazecast:option', 'chance is that of going to an object, so it needs an id or a kind');
end
if isempty(wanted.chance)
    wanted.chance = 0.5;
elseif ~(wanted.chance >= 0 && wanted.chance <= 1)
    error('gazecast:option', 'chance is from 0 to 1, not %g', wanted.chance);
end
wanted.names = gazecast.internal.asTexts(names);
end
