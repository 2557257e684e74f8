"""Trains, condenses and explains gazecast's vision transformer. `docs/training.md` has a map of these files."""
