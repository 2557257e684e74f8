"""An NWB file's subject, and the identity of the release, models and parameters behind its predictions."""

import hashlib
import json
import re
from collections.abc import Mapping
from datetime import date, datetime, time
from typing import Any

import msgpack
from pynwb.file import Subject

from .control import GazecastError
from .nwb_columns import table, texts

_AMOUNT = r"(\d+(\.\d+)?{})?"
_DURATION = "P(?=.)" + "".join(map(_AMOUNT.format, "YMWD")) + "(T(?=.)" + "".join(map(_AMOUNT.format, "HMS")) + ")?"
#: By field, the form that archives insist on, and how to say it.
SUBJECT_FORMS = {
    "age": (f"{_DURATION}|{_DURATION}/({_DURATION})?|/{_DURATION}", "an ISO 8601 duration, such as P9Y, or P20Y/P30Y"),
    "sex": ("[MFUO]", "M, F, U (unknown) or O (other)"),
    "weight": (r"\d+(\.\d+)? (kg|g)", "a number and its unit, such as '8.5 kg'"),
}
#: The config's tables that describe the computer, and have no place in an archive.
LOCAL_TABLES = ("sockets", "recording", "realtime")
FACTS = ("run", "format", "engine", "seed", "maze", "model", "model_sha256")


def subject_of(given: Any) -> Any:
    """From a `pynwb.file.Subject`, or a mapping of its fields."""
    if given is None or isinstance(given, Subject):
        return given
    if not isinstance(given, Mapping):
        raise GazecastError("subject is a dict, such as {'subject_id': 'Omega', 'sex': 'M', 'age': 'P9Y'}")
    fields = dict(given)
    for name, (pattern, form) in SUBJECT_FORMS.items():
        if fields.get(name) is not None and not re.fullmatch(pattern, str(fields[name])):
            raise GazecastError(f"the subject's {name} must be {form}, not {fields[name]!r}")
    try:
        if fields.get("date_of_birth") is not None:
            fields["date_of_birth"] = _moment(fields["date_of_birth"])
        return Subject(**fields)
    except (TypeError, ValueError) as error:
        raise GazecastError(f"the subject is not valid: {error}") from error


def _moment(day: str | date) -> datetime:
    if isinstance(day, str):
        day = datetime.fromisoformat(day)
    moment = day if isinstance(day, datetime) else datetime.combine(day, time())
    return moment if moment.tzinfo else moment.astimezone()


def lacking(subject: Any) -> list[str]:
    """What DANDI wants to know of a subject, and this one does not say."""
    names = [name for name in ("subject_id", "species", "sex") if not getattr(subject, name, None)]
    has_age = getattr(subject, "age", None) or getattr(subject, "date_of_birth", None)
    return names if has_age else [*names, "age"]


def config_of(facts: dict[str, str]) -> dict[str, Any]:
    """Empty if damage has taken it."""
    try:
        return {key: value for key, value in json.loads(facts["config"]).items() if key not in LOCAL_TABLES}
    except (KeyError, ValueError):
        return {}


def provenance(facts: dict[str, str], settings: dict[str, Any]) -> Any:
    """`settings` are those of the recording's first state, which hold the small models whole."""
    config = config_of(facts)
    entries = {"release": facts.get("version", "")} | {key: facts.get(key, "") for key in FACTS}
    for key in ("outlook_model", "landing_model", "player"):
        if model := settings.get(key):
            entries[key] = config.get(key) or model.get("name", "")
            entries[f"{key}_sha256"] = hashlib.sha256(msgpack.packb(model)).hexdigest()
            if "card" in model:
                entries[f"{key}_card"] = model["card"]
    entries["parameters"] = json.dumps(config.pop("parameters", None))
    entries["config"] = json.dumps(config)
    entries["mazes"] = json.dumps(settings.get("mazes"))
    columns = {
        "key": ("What is identified.", texts(entries)),
        "value": ("Its name or hash; for parameters, config and mazes, JSON.", texts(entries.values())),
    }
    return table("provenance", "The release, models and settings of the gazecast run that was recorded.", columns)
