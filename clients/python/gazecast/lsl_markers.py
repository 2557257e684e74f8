"""From what the daemon publishes to LSL markers, each stamped with the moment that it refers to."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from .health import log
from .lsl_clock import GameClock, Pair
from .lsl_streams import MarkerOutlets

#: `outlook` only shows the game's clock. The short "sacc" spares the daemon from taking each sample alone.
SUBSCRIPTIONS = ("attention ", "outcome ", "event ", "sacc", "outlook ")
#: The key that holds a message's newest game time.
NEWEST_T = {"attention": "frame_t", "outlook": "frame_t", "saccade": "t"}
#: The maps are too large for a marker, and are in the daemon's recording.
MAPS = ("rollout", "condensed", "forecast", "forecast_tracker")

Body = Mapping[str, Any]


class MarkersOut:
    def __init__(self, outlets: MarkerOutlets, event_outlets: MarkerOutlets, clock: GameClock) -> None:
        """Events have outlets of their own, since a rig may give one any label."""
        self._event_outlets = event_outlets
        self._outlets = outlets
        self._clock = clock
        self.counts: Counter[str] = Counter()
        self._begin_run("")

    def _begin_run(self, run: str) -> None:
        """A restarted daemon numbers everything afresh."""
        self._run = run
        self._last_seqs: dict[str, int] = {}
        self._saccade_id: int | None = None
        #: The `frame_t` of each prediction that has no outcome yet, by its `seq`.
        self._open_predictions: dict[int, float] = {}

    def mark(self, messages: list[tuple[str, Body]], arrival_s: float) -> None:
        """Takes all that was waiting at `arrival_s`. In a backlog, only the newest shows how the clocks relate."""
        times = [body[NEWEST_T[topic]] for topic, body in messages if topic in NEWEST_T]
        for game_t in times:
            self._clock.take_arrival(Pair(game_t, arrival_s))
        if times:
            self._clock.check()
        for topic, body in messages:
            if body["run"] != self._run:
                self._begin_run(body["run"])
            if topic in ("attention", "outcome", "saccade"):
                self._count_missed(topic, body["seq"])
                for label, game_t in self._moments(topic, body):
                    self._push(self._outlets, label, game_t, body, arrival_s)
                    self.counts[label] += 1
            elif topic == "event":
                self._count_missed(topic, body["seq"])
                self._push(self._event_outlets, body["label"], body["t"], body, arrival_s)
                self.counts["event"] += 1

    def _count_missed(self, topic: str, seq: int) -> None:
        missed = seq - self._last_seqs.get(topic, seq - 1) - 1
        self._last_seqs[topic] = seq
        if missed > 0:
            log.warning("gazecast: missed %d %s messages, so their markers are missing", missed, topic)

    def _moments(self, topic: str, body: Body) -> list[tuple[str, float | None]]:
        """A message's markers: each one's label and game time."""
        if topic == "attention":
            self._open_predictions[body["seq"]] = body["frame_t"]
            return [("attention", body["frame_t"])]
        if topic == "outcome":
            predicted_t = self._open_predictions.pop(body["attention_seq"], None)
            return [("outcome", predicted_t if body["left_t"] is None else body["left_t"])]
        moments: list[tuple[str, float | None]] = []
        if body["id"] != self._saccade_id:
            self._saccade_id = body["id"]
            moments.append(("saccade_onset", body["onset_t"]))
        if body["phase"] == "landed":
            moments.append(("saccade_landed", body["end_t"]))
        if body["phase"] == "lost":
            moments.append(("saccade_lost", body["t"]))
        return moments

    def _push(self, outlets: MarkerOutlets, label: str, game_t: float | None, body: Body, arrival_s: float) -> None:
        relation = self._clock.best()
        if game_t is None or relation is None:
            # An outcome of a prediction from before the bridge started.
            lsl_t, way = arrival_s, "none"
        else:
            lsl_t, way = game_t + relation.offset_s, relation.way
        details = {key: value for key, value in body.items() if key not in MAPS}
        outlets.push(label, {"game_t": game_t, "clock": way, **details}, lsl_t)
