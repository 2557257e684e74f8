"""What the teacher knows of each exit."""

from __future__ import annotations

import torch
from torch import Tensor

from .data import BOARD_CHANNELS, FAR, STEPS, TILES, WIDTH, Approaches, Objects

FRUIT_JUICE = torch.tensor([12.0, 3.0, 17.0, 8.0, 5.0])
FOOD = (1, 2, 3, 4, 5, 6, 7)


def _on_screen(data: Approaches, rows: Tensor, now: Objects) -> list[Tensor]:
    """The pull of things as the eye sees them, through walls."""
    junction = data.junction[rows][now.row]
    offset = torch.stack([now.tile % WIDTH - junction % WIDTH, now.tile // WIDTH - junction // WIDTH], 1).float()
    distance = offset.norm(dim=1, keepdim=True) + 1e-6
    towards = offset @ torch.tensor(STEPS).float().T / distance

    def pull(channels: tuple[int, ...], reach: float, share: bool = False) -> Tensor:
        keep = torch.isin(now.channel, torch.tensor(channels))
        weight = (-distance[keep] / reach).exp()
        total = torch.zeros(len(rows), 4).index_add_(0, now.row[keep], weight * towards[keep])
        return total / (torch.zeros(len(rows), 1).index_add_(0, now.row[keep], weight) + 1e-6) if share else total

    shares = [pull(FOOD, 3, True), pull(FOOD, 30, True)]
    return [*shares, pull((8,), 6), pull((12,), 6), pull((10, 14), 10), pull((2,), 8), pull(FOOD[2:], 10)]


def _in_corridor(data: Approaches, rows: Tensor, food: Objects) -> list[Tensor]:
    """The food before the next junction, and in a straight line."""
    length, beyond = torch.zeros(len(rows), 4), torch.zeros(len(rows), 4)
    has_food = torch.zeros(len(rows), TILES)
    has_food[food.row, food.tile] = 1
    maze, row = data.maze[rows, None], torch.arange(len(rows))[:, None]
    tile = ahead = data.junction[rows, None].expand(-1, 4)
    way = first = torch.arange(4).expand(len(rows), 4)
    walking = in_line = data.open_exits(rows)
    in_sight = torch.zeros(len(rows), 4)
    for step in range(30):
        tile = data.onward[maze, tile, way].clamp(min=0)
        length, beyond = length + walking, beyond + walking * has_food[row, tile]
        ways_on = (data.onward[maze, tile] >= 0) & (torch.arange(4) != (way ^ 1)[..., None])
        walking, way = walking & (ways_on.sum(-1) == 1), ways_on.byte().argmax(-1)
        ahead = data.onward[maze, ahead.clamp(min=0), first]
        in_line = in_line & (ahead >= 0)
        in_sight += 0.9**step * in_line * has_food[row, ahead]
    return [(beyond > 0).float(), beyond.log1p(), length / 10, (beyond == 0) * length / 10, in_sight.log1p()]


def exit_features(data: Approaches, rows: Tensor) -> Tensor:
    """[N, 4, features]: what lies beyond each exit, discounted by path length."""
    n = len(rows)
    both = data.objects(rows)
    now = both.where(both.channel < BOARD_CHANNELS)
    steps = data.distances[data.site[rows][now.row], :, now.tile].float()
    shortest = steps.amin(1, keepdim=True)
    that_way = (steps == shortest) & (steps < FAR)

    def total(keep: Tensor, decay: float, weight: Tensor | None = None, any_way: bool = False) -> Tensor:
        pull = decay ** steps[keep] * (1 if any_way else that_way[keep])
        return torch.zeros(n, 4).index_add_(0, now.row[keep], pull if weight is None else pull * weight[keep, None])

    def among(*channels: int) -> Tensor:
        return torch.isin(now.channel, torch.tensor(channels))

    pellet, energizer, fruit = among(1), among(2), among(3, 4, 5, 6, 7)
    food, normal, scared = now.channel < 8, among(8, 12), among(10, 14)
    juice = FRUIT_JUICE[(now.channel - 3).clamp(0, 4)] / 10

    # A ghost is closing in when it was farther from the junction in the earlier frame.
    before = both.where((both.channel >= BOARD_CHANNELS + 8) & (both.channel < BOARD_CHANNELS + 16))
    was = torch.zeros(n, 2)
    was[before.row, (before.channel - BOARD_CHANNELS - 8) // 4] = (
        data.distances[data.site[rows][before.row], :, before.tile].amin(1).float()
    )
    closing = (was[now.row, ((now.channel - 8) // 4).clamp(0, 1)] > shortest[:, 0]).float()

    nearest = torch.full((n, 4), 60.0).scatter_reduce_(0, now.row[food, None].expand(-1, 4), steps[food], "amin")
    columns = [total(pellet, decay).log1p() for decay in (0.5, 0.7, 0.85, 0.95)]
    for decay in (0.5, 0.7, 0.85):
        pull = total(food, decay, any_way=True) + 1e-9
        columns.append(pull / pull.sum(1, keepdim=True))
    columns += [0.8**nearest, 0.7 ** (nearest - nearest.amin(1, keepdim=True)), nearest.log1p() / 2]
    columns += [total(energizer, decay) for decay in (0.7, 0.9)]
    columns += [total(fruit, 0.8), total(fruit, 0.92, juice)]
    columns += [total(among(channel), decay, any_way=True) for channel in (8, 12) for decay in (0.7, 0.88)]
    columns += [total(normal, decay, closing) for decay in (0.7, 0.88)]
    columns += [total(scared, decay) for decay in (0.75, 0.9, 0.97)]
    columns += [total(among(11, 15), 0.85), total(among(9, 13), 0.85)]
    any_scared = total(among(10, 11, 14, 15), 1.0).sum(1, keepdim=True).clamp(max=1).expand(n, 4)
    columns += [any_scared, any_scared * total(energizer, 0.8), any_scared * total(pellet, 0.7).log1p()]
    heading, ways = data.heading[rows, None], torch.arange(4).expand(n, 4)
    back = (ways == heading ^ 1).float()
    columns += [(ways == heading).float(), back, back * total(pellet, 0.7).log1p(), back * 0.8**nearest]
    columns += [back * total(normal, 0.7, any_way=True), back * total(scared, 0.75)]
    columns += _on_screen(data, rows, now) + _in_corridor(data, rows, now.where(food))
    columns += [(ways == way).float() for way in range(4)]
    rows_down = (data.junction[rows, None] / TILES).expand(n, 4)
    columns += [rows_down * ((ways == 0).float() - (ways == 1).float())]
    return torch.stack(columns, -1)
