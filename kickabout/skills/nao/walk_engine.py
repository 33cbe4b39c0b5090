"""The Nao's omnidirectional walk engine, after Hengst's Walk2014. `walk_cycle` is one control cycle.

Lifting the feet in turn rocks the body, and the measured shift of weight times the steps. The gyro damps
the torso through the support ankle, and the swing foot lands further out when the torso tips.

Callers keep the parameters and the memory as rows of numbers. In here they are the records `gait` and `state`.
"""

import math

import numpy as np

from kickabout.assets import load_robot
from kickabout.compiled import kernel
from kickabout.geometry import X, Y, Z
from kickabout.skills.nao.legs import (
    ANKLE_HEIGHT,
    ANKLE_PITCH,
    ANKLE_ROLL,
    FRONT_LEFT,
    FRONT_RIGHT,
    HIP_PITCH,
    HIP_ROLL,
    HIP_YAW_PITCH,
    KNEE_PITCH,
    LEFT_FOOT,
    LEFT_PADS,
    LEGS,
    MOTORS_IN_A_LEG,
    REAR_LEFT,
    REAR_RIGHT,
    RIGHT_FOOT,
    RIGHT_PADS,
    nao_leg,
    side_of,
)
from kickabout.skills.parameters import Parameter

PARAMETERS = {
    "speed": Parameter(0, 0.9, 0.04),  # m/s; the command when none is given
    "acceleration": Parameter(0.01, 0.2, 0.01),  # m/s gained in a step
    "period": Parameter(0.14, 0.45, 0.015),  # s for one step
    "earliest": Parameter(0.4, 1.2, 0.06),  # periods before a shift of weight may end the step
    "patience": Parameter(0, 2, 0.4),  # periods after that at which the step ends anyway
    "overrun": Parameter(0, 1.2, 0.15),  # share of the speed that the feet keep while they wait
    "hip_height": Parameter(0.185, 0.246, 0.004),  # m
    "lift": Parameter(0.003, 0.04, 0.002),  # m
    "lift_per_length": Parameter(-0.1, 0.3, 0.02),
    "lift_skew": Parameter(0.6, 1.6, 0.08),  # under 1 lifts early
    "feet_back": Parameter(-0.03, 0.06, 0.003),  # ankles behind the hips, m
    "feet_back_per_speed": Parameter(-0.1, 0.1, 0.01),  # s
    "lean": Parameter(-0.15, 0.4, 0.025),  # torso forward, rad
    "stance": Parameter(-0.01, 0.025, 0.003),  # each foot further out, m
    "sway": Parameter(-0.02, 0.025, 0.003),  # hips towards the support foot, m
    "toe_lift": Parameter(-0.15, 0.3, 0.025),  # in mid-swing, rad
    "gyro_memory": Parameter(0, 0.95, 0.08),
    "pitch_damping": Parameter(-0.02, 0.2, 0.012),  # ankle rad per rad/s
    "roll_damping": Parameter(-0.08, 0.15, 0.012),
    "pitch_stiffness": Parameter(-0.4, 0.8, 0.06),  # ankle rad per rad
    "catch": Parameter(-0.1, 0.6, 0.04),  # step m per rad of pitch
    "level_swing": Parameter(0, 1.5, 0.15),  # share of the pitch that the swing leg makes up for
    "heading_gain": Parameter(0, 4, 0.3),  # 1/s
    "forward_gain": Parameter(0.5, 2, 0.06),  # on a command, to make up for play and slip
    "side_gain": Parameter(0.5, 2, 0.06),
}
GAIT = np.dtype([(name, float) for name in PARAMETERS])
STATE = np.dtype(
    [
        ("age", float),  # s since the start
        ("steps", float),  # begun since it last stood; 0 while it stands
        ("swing", float),  # the foot that steps
        ("step_time", float),  # s into this step
        ("vx", float),  # of this step, m/s forward
        ("vy", float),  # m/s leftward
        ("turn", float),  # rad/s
        ("roll_rate", float),  # the filtered gyro, rad/s
        ("pitch_rate", float),
        ("heading_error", float),  # rad turned beyond what was commanded
        ("balance", float),  # the filtered moment of the left foot's load less the right's, N cm
        ("support_lift", float),  # m; what is left of that foot's lift, if its step ended early
        ("swing_lift", float),  # m
        ("feet", float, (2, 2)),  # each foot's x and outward y from its place when standing, m
        ("splay", float),  # HipYawPitch, rad
        ("feet_at_lift_off", float, (2, 2)),
        ("splay_at_lift_off", float),
    ]
)
MEMORY = STATE.itemsize // np.dtype(float).itemsize

PERIOD = load_robot("nao").period  # s in a control cycle
FORWARD, LEFTWARD, TURN = range(3)  # of a command
ROLL, PITCH = range(2)  # of the tilt

# Posture
READY_HEIGHT = 0.23  # m; of the hips in the walk-ready pose
READY_BACK = 0.01  # m; how far its ankles are behind the hips
CROUCH_TIME = 0.24  # s from walk-ready to the gait's own posture
MOST_TIPPING = 0.3  # rad of pitch that it reacts to

# Timing
OUTER_PAD_ARM = 8  # cm from the middle of the body
INNER_PAD_ARM = 3  # cm
BALANCE_FOLLOWING = 0.6  # share of a new reading in the balance
LANDING_MOMENT = 10.0  # N cm; above the noise, so that a bounce of the support foot is not a landing
PERIOD_PER_SIDE_SPEED = 0.15  # s more for each m/s sideways
LONGEST_OVERRUN = 0.5  # periods for which waiting feet keep moving

# Steps
SIDE_ACCELERATION = 0.1  # m/s gained in a step
TURN_ACCELERATION = 0.6  # rad/s gained in a step
FIRST_STEP_LIFT = 0.5  # share of the usual lift
LIFT_PER_WIDTH = 0.04  # m more for each m of a sideways step
LIFT_KEPT = 0.6  # share of the support foot's lift that is left after each cycle

# Turning
YAW_PER_YAW_PITCH = 1.43  # both feet together
OPENING_SPLAY = -0.67  # share of two steps' turn that the toes make outward
CLOSING_SPLAY = 0.33  # and inward
MOST_HEADING_ERROR = 0.6  # rad that it will try to make up
MOST_HEADING_CORRECTION = 0.14  # rad in a step, however short: the gears' play swallows some of each
LEAST_PITCH_COSINE = 0.5  # keeps the yaw rate finite on a robot that lies down

# Stopping
FEET_TOGETHER = 0.006  # m from their places, within which it may stand
BRAKING = 0.06  # m/s lost in a step, at least
LONGEST_STOP = 600  # cycles; enough for the highest speed in the slowest steps

Command = tuple[float, float, float]


def memory_column(name: str) -> int:
    """Where a field of `STATE` lies in a row of memory."""
    return int(np.arange(MEMORY, dtype=float).view(STATE)[name].flat[0])


@kernel
def gait_in(parameters: np.ndarray) -> np.record:
    """A contiguous row of parameters, by name. Under numba a record does not keep its array alive."""
    return parameters.view(GAIT)[0]


@kernel
def _state_in(memory: np.ndarray) -> np.record:
    """The same for a row of memory, after which a caller may keep numbers of its own."""
    return memory[:MEMORY].view(STATE)[0]


@kernel
def _ease(progress: float) -> float:
    """From 0 to 1 along two parabolas, so that it starts and ends at rest."""
    if progress < 0.5:
        return 2 * progress * progress
    return 1 - 2 * (1 - progress) ** 2


@kernel
def _limited(value: float, most: float) -> float:
    return min(max(value, -most), most)


@kernel
def _crouch(state: np.record) -> float:
    """The share of the way from walk-ready to the gait's own posture."""
    return _ease(min(state.age / CROUCH_TIME, 1.0))


@kernel
def _step_period(gait: np.record, state: np.record) -> float:
    return gait.period + PERIOD_PER_SIDE_SPEED * abs(state.vy)


@kernel
def _phase(gait: np.record, state: np.record) -> float:
    """The periods since the step began. It passes 1 while the robot waits for its weight to shift."""
    return state.step_time / _step_period(gait, state)


@kernel
def _filter_gyro(gait: np.record, state: np.record, gyro: np.ndarray) -> None:
    following = 1 - gait.gyro_memory
    state.roll_rate += following * (gyro[X] - state.roll_rate)
    state.pitch_rate += following * (gyro[Y] - state.pitch_rate)


@kernel
def _track_heading(state: np.record, gyro: np.ndarray, tilt: np.ndarray, commanded_turn: float) -> None:
    unrolled_rate = gyro[Y] * math.sin(tilt[ROLL]) + gyro[Z] * math.cos(tilt[ROLL])
    yaw_rate = unrolled_rate / max(math.cos(tilt[PITCH]), LEAST_PITCH_COSINE)
    drift = PERIOD * (yaw_rate - commanded_turn)
    state.heading_error = _limited(state.heading_error + drift, MOST_HEADING_ERROR)


@kernel
def _weigh_feet(state: np.record, pressure: np.ndarray) -> None:
    left = pressure[LEFT_PADS]
    right = pressure[RIGHT_PADS]
    left_moment = OUTER_PAD_ARM * (left[FRONT_LEFT] + left[REAR_LEFT])
    left_moment += INNER_PAD_ARM * (left[FRONT_RIGHT] + left[REAR_RIGHT])
    right_moment = OUTER_PAD_ARM * (right[FRONT_RIGHT] + right[REAR_RIGHT])
    right_moment += INNER_PAD_ARM * (right[FRONT_LEFT] + right[REAR_LEFT])
    state.balance += BALANCE_FOLLOWING * (left_moment - right_moment - state.balance)


@kernel
def _step_is_over(gait: np.record, state: np.record) -> bool:
    phase = _phase(gait, state)
    has_landed = state.balance * side_of(state.swing) > LANDING_MOMENT
    has_waited = phase >= gait.earliest + gait.patience
    return phase >= gait.earliest and (has_landed or has_waited)


@kernel
def _accelerate(gait: np.record, state: np.record, command: Command) -> None:
    correction = _limited(-gait.heading_gain * state.heading_error, MOST_HEADING_CORRECTION / gait.period)
    state.vx += _limited(command[FORWARD] - state.vx, gait.acceleration)
    state.vy += _limited(command[LEFTWARD] - state.vy, SIDE_ACCELERATION)
    state.turn += _limited(command[TURN] + correction - state.turn, TURN_ACCELERATION)


@kernel
def _begin_step(gait: np.record, state: np.record, command: Command) -> None:
    """The speeds change only here. The first step stays in place, to start the rocking."""
    if state.steps == 0:
        state.swing = RIGHT_FOOT if command[LEFTWARD] > 0 else LEFT_FOOT  # the leading foot takes the first real step
    else:
        state.swing = RIGHT_FOOT if state.swing == LEFT_FOOT else LEFT_FOOT
        _accelerate(gait, state, command)
    state.steps += 1
    state.step_time = 0
    state.support_lift = state.swing_lift
    state.feet_at_lift_off[:] = state.feet
    state.splay_at_lift_off = state.splay


@kernel
def _stand(state: np.record) -> None:
    state.steps = 0
    state.vx = 0
    state.vy = 0
    state.turn = 0


@kernel
def _time_steps(gait: np.record, state: np.record, command: Command, stepping: bool) -> None:
    if state.steps == 0:
        if stepping and _crouch(state) == 1:
            _begin_step(gait, state, command)
    elif _step_is_over(gait, state):
        if stepping or np.abs(state.feet).max() > FEET_TOGETHER:
            _begin_step(gait, state, command)
        elif _phase(gait, state) >= 1:
            _stand(state)


@kernel
def _stride(gait: np.record, state: np.record, progress: float, tipping: float) -> None:
    """The swing foot eases forward, and the support foot moves back at a steady speed."""
    length = state.vx * _step_period(gait, state)
    waited = min(_phase(gait, state) - progress, LONGEST_OVERRUN)
    overrun = gait.overrun * length * waited
    for foot in (LEFT_FOOT, RIGHT_FOOT):
        start = state.feet_at_lift_off[foot, X]
        if foot == state.swing:
            goal = length / 2 + gait.catch * tipping
            share = _ease(progress)
        else:
            goal = -length / 2
            share = progress
        state.feet[foot, X] = start + share * (goal - start) - overrun


@kernel
def _spread(gait: np.record, state: np.record, progress: float) -> None:
    """Sideways and turning steps open the feet when the leading one swings, and close them on the next."""
    period = _step_period(gait, state)
    outward = side_of(state.swing)
    share = _ease(progress)

    width = max(outward * state.vy, 0.0) * period
    for foot in (LEFT_FOOT, RIGHT_FOOT):
        start = state.feet_at_lift_off[foot, Y]
        state.feet[foot, Y] = start + share * (width - start)

    whole_splay = 2 * period * abs(state.turn) / YAW_PER_YAW_PITCH
    splay = whole_splay * (OPENING_SPLAY if outward * state.turn > 0 else CLOSING_SPLAY)
    state.splay = state.splay_at_lift_off + share * (splay - state.splay_at_lift_off)


@kernel
def _swing_arc(gait: np.record, state: np.record, progress: float) -> float:
    """0 at both ends of a step, and 1 where the foot is highest."""
    arc = _ease(1 - abs(2 * progress**gait.lift_skew - 1))
    return arc * FIRST_STEP_LIFT if state.steps == 1 else arc


@kernel
def _lift_feet(gait: np.record, state: np.record, arc: float) -> None:
    extra = _step_period(gait, state) * (gait.lift_per_length * abs(state.vx) + LIFT_PER_WIDTH * abs(state.vy))
    state.swing_lift = arc * max(gait.lift + extra, 0.0)
    state.support_lift *= LIFT_KEPT


@kernel
def _pose_legs(
    gait: np.record, state: np.record, progress: float, arc: float, tipping: float, targets: np.ndarray
) -> None:
    """Inverse kinematics for level soles, and then the balance through the ankles."""
    crouch = _crouch(state)
    lean = crouch * gait.lean
    back = READY_BACK + crouch * (gait.feet_back - READY_BACK) + gait.feet_back_per_speed * state.vx
    drop = READY_HEIGHT + crouch * (gait.hip_height - READY_HEIGHT) - ANKLE_HEIGHT  # from the hips to the ankles
    sway = gait.sway * math.sin(math.pi * progress)

    targets[HIP_YAW_PITCH] = state.splay
    for foot in (LEFT_FOOT, RIGHT_FOOT):
        side = side_of(foot)
        x = state.feet[foot, X] - back
        y = state.feet[foot, Y] + crouch * gait.stance
        if state.steps > 0 and foot == state.swing:
            levelling = gait.level_swing * tipping * arc
            z = state.swing_lift + max(levelling * x, 0.0) - drop
            hip_roll, hip_pitch, knee_pitch, ankle_pitch, ankle_roll = nao_leg(x, y + sway, z, lean, state.splay)
            ankle_pitch -= levelling + arc * gait.toe_lift
        else:
            z = state.support_lift - drop
            hip_roll, hip_pitch, knee_pitch, ankle_pitch, ankle_roll = nao_leg(x, y - sway, z, lean, state.splay)
            ankle_pitch += gait.pitch_damping * state.pitch_rate + gait.pitch_stiffness * tipping
            ankle_roll += side * gait.roll_damping * state.roll_rate
        leg = foot * MOTORS_IN_A_LEG
        targets[leg + HIP_ROLL] = side * hip_roll
        targets[leg + HIP_PITCH] = hip_pitch
        targets[leg + KNEE_PITCH] = knee_pitch
        targets[leg + ANKLE_PITCH] = ankle_pitch
        targets[leg + ANKLE_ROLL] = side * ankle_roll


@kernel
def walk_cycle(
    parameters: np.ndarray,
    memory: np.ndarray,
    command: Command,
    stepping: bool,
    gyro: np.ndarray,
    tilt: np.ndarray,
    pressure: np.ndarray,
    targets: np.ndarray,
) -> None:
    """One control cycle for one robot. Fills in the `targets` of `LEGS`.

    Unless `stepping`, it brings the feet together and stands.
    """
    gait = gait_in(parameters)
    state = _state_in(memory)
    state.age += PERIOD

    _filter_gyro(gait, state, gyro)
    _track_heading(state, gyro, tilt, command[TURN])
    _weigh_feet(state, pressure)
    tipping = _limited(tilt[PITCH] - _crouch(state) * gait.lean, MOST_TIPPING)

    _time_steps(gait, state, command, stepping)
    progress = 0.0
    arc = 0.0
    if state.steps > 0:
        state.step_time += PERIOD
        progress = min(_phase(gait, state), 1.0)
        arc = _swing_arc(gait, state, progress)
        _stride(gait, state, progress, tipping)
        _spread(gait, state, progress)
    _lift_feet(gait, state, arc)
    _pose_legs(gait, state, progress, arc, tipping, targets)


@kernel
def is_standing(memory: np.ndarray) -> bool:
    return _state_in(memory).steps == 0


@kernel
def brake_cycle(
    parameters: np.ndarray,
    memory: np.ndarray,
    gyro: np.ndarray,
    tilt: np.ndarray,
    pressure: np.ndarray,
    targets: np.ndarray,
) -> None:
    """`walk_cycle` for a robot that must stop."""
    braking = parameters.copy()
    gait = gait_in(braking)
    gait.acceleration = max(gait.acceleration, BRAKING)
    is_moving = _state_in(memory).vx != 0
    walk_cycle(braking, memory, (0.0, 0.0, 0.0), is_moving, gyro, tilt, pressure, targets)


@kernel
def blind_stop(parameters: np.ndarray, memory: np.ndarray) -> np.ndarray:
    """The legs' targets until one robot stands, with the steps timed by the clock and the torso taken as steady."""
    clocked = parameters.copy()
    gait = gait_in(clocked)
    latest = gait.earliest + gait.patience
    gait.earliest = min(max(1.0, gait.earliest), latest)  # the weight shifts after about a period
    gait.patience = 0

    gyro = np.zeros(3, np.float32)
    tilt = np.array([0, gait.lean], np.float32)
    pressure = np.zeros(RIGHT_PADS.stop, np.float32)
    imagined = memory.copy()
    way = np.empty((LONGEST_STOP, len(LEGS)))
    cycles = 0
    while not is_standing(imagined) and cycles < LONGEST_STOP:
        brake_cycle(clocked, imagined, gyro, tilt, pressure, way[cycles])
        cycles += 1
    return way[:cycles]


def memory_in_mid_step(swing: int, step_time: float, step_period: float, speed: float) -> np.ndarray:
    """Of a robot that is walking straight ahead, so that the engine can take over from another walk."""
    memory = np.zeros(MEMORY)
    (state,) = memory.view(STATE)
    state["age"] = CROUCH_TIME
    state["steps"] = 2  # past the first step, which is a small one
    state["swing"] = swing
    state["step_time"] = step_time
    state["vx"] = speed
    length = speed * step_period
    for foot in (LEFT_FOOT, RIGHT_FOOT):
        state["feet_at_lift_off"][foot, X] = -length / 2 if foot == swing else length / 2
    return memory
