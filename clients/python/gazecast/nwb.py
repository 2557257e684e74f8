"""`gazecast-nwb`: writes a recording as an NWB file."""

import argparse
import signal
import sys
import warnings
from pathlib import Path
from typing import Any

from .control import GazecastError
from .recording import load_recording, nwb_writer

#: By the field of NWB's subject: its flag, and the flag's help.
SUBJECT_FLAGS = {
    "subject_id": ("--subject-id", "the subject's name or code"),
    "species": ("--species", "in Latin, such as 'Macaca mulatta' or 'Homo sapiens'"),
    "sex": ("--sex", "M, F, U (unknown) or O (other)"),
    "age": ("--age", "an ISO 8601 duration, such as P9Y, or a range, such as P20Y/P30Y"),
    "date_of_birth": ("--date-of-birth", "such as 2015-03-01; it can stand for the age"),
    "weight": ("--weight", "such as '8.5 kg'"),
    "description": ("--subject-description", "anything else about the subject"),
}
#: The same for the file's own fields.
SESSION_FLAGS = {
    "session_description": ("--description", "what this session was"),
    "session_id": ("--session-id", "the lab's name for it [default: the recording's name]"),
    "identifier": ("--identifier", "one that no other file has [default: a new UUID]"),
    "experiment_description": ("--experiment-description", "what the whole experiment is"),
    "experimenter": ("--experimenter", "as 'Last, First'; may be repeated"),
    "lab": ("--lab", "the lab's name"),
    "institution": ("--institution", "the lab's institution"),
    "protocol": ("--protocol", "such as the number of its ethical approval"),
    "keywords": ("--keyword", "may be repeated"),
    "related_publications": ("--publication", "a DOI; may be repeated"),
    "notes": ("--notes", "anything else"),
}
REPEATED = {"experimenter", "keywords", "related_publications"}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="gazecast-nwb", description="Write a gazecast recording as an NWB file.")
    parser.add_argument("recording", type=Path, help="a recording (.mcap)")
    parser.add_argument("out", type=Path, nargs="?", help="the new file [default: the recording's name, with .nwb]")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="the same as out")
    parser.add_argument("--overwrite", action="store_true", help="replace an NWB file that is there")
    parser.add_argument(
        "--zero-t", type=float, metavar="S", help="the game time that is time 0 [default: the first frame or sample]"
    )
    for title, flags in (("the subject", SUBJECT_FLAGS), ("the session", SESSION_FLAGS)):
        group = parser.add_argument_group(title)
        for field, (flag, meaning) in flags.items():
            action = "append" if field in REPEATED else "store"
            group.add_argument(flag, dest=field, action=action, metavar="TEXT", help=meaning)
    return parser


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> int:
    parser = _parser()
    args = parser.parse_args(arguments)
    if args.out and args.output:
        parser.error("name the new file once")
    out = args.out or args.output or args.recording.with_name(f"{args.recording.stem}.nwb")
    given = {name: value for name, value in vars(args).items() if value is not None}
    subject = {field: given[field] for field in SUBJECT_FLAGS if field in given}
    fields = {field: given[field] for field in SESSION_FLAGS if field in given}

    warnings.showwarning = _show_warning
    # Like Ctrl-C, this unwinds, and so removes the file that is half written.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        # Mistakes in the flags are found before a long recording is read.
        writer = nwb_writer()
        writer.check_output(out, args.recording, args.overwrite)
        writer.subject_of(subject)
        recording = load_recording(args.recording, frames=False, gaze=False)
        recording.to_nwb(out, subject=subject or None, zero_t=args.zero_t, overwrite=args.overwrite, **fields)
    except (GazecastError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    print(f"wrote {out}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
