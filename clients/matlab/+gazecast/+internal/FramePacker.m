classdef FramePacker < handle
    %FRAMEPACKER  Packs `frame` messages, one after another, without packing again what has not changed.
    %   From one frame to the next, usually only numbers change. So it keeps the message's bytes as a template, and
    %   writes all the numbers into their places in one step.

    properties (Access = private)
        % What the template was made for.
        words = {}
        hasJuice = false
        template
        % Where the bytes of the numbers go.
        places
    end

    methods
        function bytes = pack(self, seq, t, game, words, tiles, px, drops, packedBoard)
            %PACK  words is {trial, phase, joystick or '', each ghost's mode}. tiles and px have a column for Pac-Man
            %   and then each ghost. drops may be []. packedBoard holds four more keys and their values.
            hasJuice = ~isempty(drops);
            if numel(words) ~= numel(self.words) || ~all(strcmp(words, self.words)) || hasJuice ~= self.hasJuice
                self.makeTemplate(words, hasJuice);
            end
            numbers = [seq; double(t); double(game); drops; reshape([tiles; px], [], 1)];
            bytes = self.template;
            bytes(self.places) = typecast(numbers, 'uint8');
            bytes = [bytes, packedBoard];
        end
    end

    methods (Access = private)
        function makeTemplate(self, words, hasJuice)
            % A float64 is the mark 203 and eight bytes, which are NaN until their places have been noted.
            number = [203, NaN(1, 8)];
            pair = [146, number, number];
            nil = 192;
            [juice, joystick] = deal(nil);
            if hasJuice
                juice = number;
            end
            if ~isempty(words{3})
                joystick = word(words{3});
            end
            modes = words(4:end);
            ghosts = 144 + numel(modes);
            for k = 1:numel(modes)
                ghost = [128 + 3, word('tile'), pair, word('px'), pair, word('mode'), word(modes{k})];
                ghosts = [ghosts, ghost]; %#ok<AGROW>
            end
            % A map of ten keys, and the board's four. The numbers stand in the order in which `pack` lists them.
            bytes = [128 + 14, word('seq'), number, word('t'), number, word('game'), number, word('juice'), juice, ...
                word('pacman'), pair, word('pacman_px'), pair, word('ghosts'), ghosts, ...
                word('trial'), word(words{1}), word('phase'), word(words{2}), word('joystick'), joystick];

            % Every platform of MATLAB is little-endian, and MessagePack is big-endian.
            self.places = reshape(flipud(reshape(find(isnan(bytes)), 8, [])), 1, []);
            self.template = uint8(bytes);
            self.words = words;
            self.hasJuice = hasJuice;
        end
    end
end

function bytes = word(text)
% ASCII text of up to 255 characters.
bytes = [217, numel(text), double(text)];
end
