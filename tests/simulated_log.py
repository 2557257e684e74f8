"""A lab log of simulated play, in which what the player looks at is known."""

import csv
import random

from play import frames

COLUMNS = "file origin_index pacmanPos ghost1Pos ghost2Pos ifscared1 ifscared2 beans energizers fruitPos Reward pos"


def write(path, games=6, rows=160, seed=0, on_ghost=0.3, drift=(2, -1)):
    """Everyone wanders. Gaze is near ghost 1 for a share of the rows, and otherwise near Pac-Man."""
    rng = random.Random(seed)

    def lab(tile):
        return tile[0] + 1, tile[1] + 3

    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(COLUMNS.split())
        for game in range(games):
            for state in frames(rows, 100 * seed + game):
                actors = [lab(state["pacman"]), *(lab(ghost["tile"]) for ghost in state["ghosts"])]
                seen = actors[rng.random() < on_ghost]
                gaze = tuple(round(at + off + rng.gauss(0, 0.7)) for at, off in zip(seen, drift, strict=True))
                beans = list(map(lab, state["pellets"]))
                table.writerow([f"{game + 1}-1-Simulated", 25 * state["seq"], *actors, 1, 1, beans, "", "", "", gaze])
    return path
