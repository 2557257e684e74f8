"""Trains, condenses and explains gazecast's vision transformer. See `docs/training.md`."""
