"""AiboKickRamp-v0: kick a ball up a walled, tilted board, as Hausknecht's Aibo did."""

import math
from typing import Any

import numpy as np

from kickabout.assets.urdf import Shape, frame
from kickabout.envs.aibo_kick import BALL_X, AiboKick, kick_scene
from kickabout.envs.markings import distance_marks, line
from kickabout.envs.task import Summary
from kickabout.errors import one_of, within
from kickabout.physics.ball import Lane
from kickabout.physics.scene import AIBO_BALL, Floor
from kickabout.physics.view import Camera

HALF_WIDTH = 0.35  # m
BOARD_DECELERATION = 0.05  # m/s^2; estimate for a whiteboard
MARK_SPACING = 0.2  # m
BACK = 0.05  # m from its place, within which the ball has come back
SCORES = {"furthest": "distance_m", "marks": "mark_m", "return-time": "return_time_s"}
WOOD = (0.66, 0.48, 0.3, 1.0)


class AiboKickRamp(AiboKick):
    """Rewards add up to the `score`, by default the ball's furthest point, less the penalties for stalls and falls."""

    camera = Camera(distance=0.75, yaw=38, pitch=-20, offset=(0.08, 0, 0.07), follows="both")

    def __init__(self, incline_deg: float = 4.0, length_m: float = 8.0, score: str = "furthest", **common: Any) -> None:
        within(incline_deg, 1, 15, "incline_deg")
        within(length_m, 0.5, 20, "length_m")
        one_of(score, SCORES, "score")
        self._score = SCORES[score]
        radius = AIBO_BALL.radius
        back, end = -0.35, BALL_X + length_m + radius
        middle, length = (back + end) / 2, end - back
        walls = (
            *(
                Shape("box", (length, 0.06, 0.07), frame((middle, side * (HALF_WIDTH + 0.03), 0.035)), WOOD)
                for side in (1, -1)
            ),
            Shape("box", (0.06, 2 * HALF_WIDTH + 0.12, 0.07), frame((end + 0.03, 0, 0.035)), WOOD),
        )
        board = line(middle, 0, length, 2 * HALF_WIDTH, (0.62, 0.72, 0.82, 1.0), layer=0)
        marks = distance_marks(BALL_X, MARK_SPACING, int(length_m / MARK_SPACING) + 1, 2 * HALF_WIDTH)
        floor = Floor(0.9, BOARD_DECELERATION, (0.42, 0.42, 0.45, 1.0), math.radians(incline_deg))
        lane = Lane(HALF_WIDTH - radius, end - radius, BALL_X + BACK)
        super().__init__(kick_scene(floor, walls, (board, *marks)), lane, **common)

    def _worth(self, row: int, measured: Summary) -> float:
        return measured[self._score]

    def _measure(self, times: np.ndarray, path: np.ndarray) -> Summary:
        distance, away = max(float(path[:, 0].max()), 0.0), times[path[:, 0] > BACK]
        return {
            "distance_m": distance,
            "mark_m": MARK_SPACING * math.floor(distance / MARK_SPACING + 1e-9),
            "return_time_s": float(away[-1] - away[0]) if len(away) else 0.0,
        }
