"""Fixtures for the tests that run the real program."""

import os
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("GAZECAST", str(Path(__file__).parents[1] / "target/quick/gazecast"))

from harness import PATIENCE_S, ROOT, Daemon


@pytest.fixture(scope="session")
def data():
    """The folder of public data beside the checkout."""
    folder = ROOT.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip(f"the public data is not in {folder}")
    return folder


@pytest.fixture
def serve(tmp_path):
    """Starts daemons on free loopback ports, and ends them after the test."""
    daemons = []

    def start(*flags, **options):
        daemons.append(Daemon(tmp_path / f"daemon-{len(daemons)}.log", *flags, **options))
        return daemons[-1]

    yield start
    for daemon in daemons:
        daemon.close()


@pytest.fixture
def connect():
    """Connects the Python client to a daemon, and closes it after the test."""
    import gazecast

    clients = []

    def make(daemon, **options):
        clients.append(gazecast.Client(daemon.endpoints["control"], timeout=PATIENCE_S, **options))
        return clients[-1]

    yield make
    for client in clients:
        client.close()
