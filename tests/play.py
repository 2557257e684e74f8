"""Made-up play for the tests of the daemon, and a rig that sends it in order."""

import io
import itertools
import math
import random

import msgpack
from mcap.reader import make_reader
from mcap.writer import Writer

from harness import ROOT, receive, until

MAZE = (ROOT / "mazes/2019.txt").read_text().split()
CORRIDORS = [[x, y] for y, row in enumerate(MAZE) for x, cell in enumerate(row) if cell == "."]
STEP_S = 25 / 60
#: The keys that only a live run can know.
LIVE_KEYS = ("run", "stale", "latency_us", "topic")


def frame(seq, pacman, **keys):
    return {"seq": seq, "t": seq * STEP_S, "trial": 1, "pacman": pacman, **keys}


def approach(trial=1, t=0.0, **keys):
    """Four frames that near the junction at [6, 6] and cross it upwards. The second gets the prediction."""
    tiles = [[4, 6], [5, 6], [6, 6], [6, 5]]
    return [frame(seq, tile, trial=trial, t=t + seq / 100, **keys) for seq, tile in enumerate(tiles)]


def _wander(rng, tile):
    last = None
    while True:
        yield tile
        x, y = tile
        steps = [step for step in ([x, y - 1], [x, y + 1], [x - 1, y], [x + 1, y]) if step in CORRIDORS]
        last, tile = tile, rng.choice([step for step in steps if step != last] or steps)


def frames(count, seed=0):
    """One frame a tile of Pac-Man and two ghosts, who all wander."""
    rng = random.Random(seed)
    pellets = rng.sample(CORRIDORS, 60)
    walks = zip(*(_wander(rng, start) for start in ([13, 24], [9, 12], [18, 12])), strict=True)
    for seq, (pacman, *ghosts) in enumerate(itertools.islice(walks, count)):
        pellets = [pellet for pellet in pellets if pellet != pacman]
        yield frame(seq, pacman, ghosts=[{"tile": tile, "mode": "normal"} for tile in ghosts], pellets=pellets)


def pixel(x, y):
    return 610 + 25 * (x + 0.5), 140 + 25 * (y + 0.5)


def gaze(start, end, eye, rate=60, ahead=None):
    """The batch of samples from `start` to `end`, in game time or on a tracker's clock that is `ahead`."""
    times = [index / rate for index in range(math.ceil(start * rate - 1e-6), math.ceil(end * rate - 1e-6))]
    x, y = map(list, zip(*map(eye, times), strict=True))
    return {"t": [t + (ahead or 0) for t in times], "x": x, "y": y, "clock": "game" if ahead is None else "tracker"}


def glancing(t):
    """A simulated eye that goes between x = 600 and 1,000, in 50 ms from 0.2 s into every half second."""
    count, since = divmod(t - 0.2, 0.5)
    progress = min(since / 0.05, 1)
    covered = progress**3 * (10 - 15 * progress + 6 * progress**2)
    return 600 + 400 * (1 - covered if count % 2 else covered) + math.sin(9000 * t), 500 + math.cos(7000 * t)


def watched(states, drift=(1, -1), **options):
    """Each frame as a message, then the gaze of a player who looks at Pac-Man until the next."""
    for state in states:
        at = pixel(state["pacman"][0] + drift[0], state["pacman"][1] + drift[1])
        yield "frame", state
        yield "gaze", gaze(state["t"], state["t"] + STEP_S, lambda _, at=at: at, **options)


class Rig:
    """Sends each message once the daemon has taken the last, and collects what it publishes."""

    def __init__(self, daemon, topics=("attention", "outcome", "focus")):
        self.daemon, self.subscriber = daemon, daemon.subscriber(*topics)
        self.sockets = {name: daemon.publisher(name) for name in ("game", "gaze")}
        self.taken, self.heard, self.trials = daemon.ask("ping")["taken"], [], 0

    def send_raw(self, name, *parts):
        self.sockets[name].send_multipart(parts)
        self.taken[name] += 1

    def catch_up(self):
        if all(self.daemon.ask("ping")["taken"] != self.taken for _ in range(20)):
            until(lambda: self.daemon.ask("ping")["taken"] == self.taken)

    def send(self, topic, body):
        self.send_raw("gaze" if topic == "gaze" else "game", topic.encode() + b" " + msgpack.packb(body))
        self.trials += topic == "trial"
        self.catch_up()

    def play(self, messages):
        """Takes pairs of topic and body, or bare frames."""
        for message in messages:
            self.send(*(("frame", message) if isinstance(message, dict) else message))
        return self

    def next(self, topic):
        known = len(self.heard)
        drain(self.subscriber, self.heard, lambda: len(self.heard) > known and self.heard[-1][0] == topic)
        return self.heard[-1][1]

    def finish(self):
        """Ends play, and returns every prediction so far. Every outcome and focus is then in `heard`."""
        self.daemon.ask("finish")
        count = self.daemon.ask("status")["predictions"]["published"]
        drain(self.subscriber, self.heard, lambda: len(self.of("outcome")) >= count)
        drain(self.subscriber, self.heard, lambda: len(self.of("focus")) >= self.trials)
        return self.of("attention")

    def of(self, topic):
        return [body for found, body in self.heard if found == topic]


def drain(subscriber, heard, is_done):
    """Adds messages to `heard` until `is_done`."""

    def poll():
        while not is_done() and subscriber.poll(100):
            heard.append(receive(subscriber))
        return is_done()

    until(poll)


def with_lists(message):
    """A message with its maps as lists, as JSON has them."""
    maps = {key: memoryview(value).cast("f").tolist() for key, value in message.items() if isinstance(value, bytes)}
    return message | maps


def offline(message):
    """A published or a replayed message, in a form in which the two compare equal."""
    return {key: value for key, value in with_lists(message).items() if key not in LIVE_KEYS}


def stop(daemon):
    assert daemon.ask("shutdown")["ok"]
    assert daemon.process.wait(30) == 0, daemon.log.read_text()


def records(path, *topics):
    """A finished recording's topics and bodies, as the `mcap` package reads them."""
    with path.open("rb") as file:
        messages = make_reader(file).iter_messages(topics or None, log_time_order=False)
        return [(channel.topic, message.data) for _, channel, message in messages]


def unpacked(path, with_model=True, slowed=1):
    """A finished recording's bytes with no chunks, as 0.2 wrote them, so that a test can find a value in them.

    It lasts `slowed` times as long.
    """
    out = io.BytesIO()
    with path.open("rb") as file:
        reader, writer = make_reader(file), Writer(out, use_chunking=False, enable_data_crcs=True)
        writer.start(library="gazecast")
        for found in reader.iter_metadata():
            writer.add_metadata(found.name, found.metadata)
        for found in reader.iter_attachments() if with_model else []:
            writer.add_attachment(0, 0, found.name, found.media_type, found.data)
        channels, start = {}, None
        for _, channel, message in reader.iter_messages(log_time_order=False):
            start = start or message.log_time
            delay = round((message.log_time - start) * (slowed - 1))
            if channel.topic not in channels:
                channels[channel.topic] = writer.register_channel(channel.topic, channel.message_encoding, 0)
            times = {"log_time": message.log_time + delay, "publish_time": message.publish_time + delay}
            writer.add_message(channels[channel.topic], data=message.data, sequence=message.sequence, **times)
        writer.finish()
    return out.getvalue()


def lab_log(states):
    """Frames as the text of a log in the lab's 2019 layout, with gaze a tile to Pac-Man's right."""
    lab = lambda tile: (tile[0] + 1, tile[1] + 3)  # noqa: E731
    lines = ["file,origin_index,pacmanPos,ghost1Pos,ghost2Pos,ifscared1,ifscared2,beans,energizers,fruitPos,Reward,pos"]
    for state in states:
        (x, y), (one, two) = lab(state["pacman"]), (lab(ghost["tile"]) for ghost in state["ghosts"])
        trial, beans = f"1-{state['trial']}-Simulated", list(map(lab, state["pellets"]))
        lines.append(f'{trial},{25 * state["seq"]},"{x, y}","{one}","{two}",1,1,"{beans}",,,,"{x + 1, y}"')
    return "\n".join(lines) + "\n"
