"""Train a JointNetwork with torch, on the error of its own multi-step rollouts.

A network learns friction and speed limits, but given a few steady gaits it learns those gaits by heart.
So it is averaged with a linear model of all joints, in the shares that best predict runs left out.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import count, pairwise

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor

from kickabout.errors import InputError
from kickabout.models.joint_network import MAX_LOG_SPREAD, JointNetwork
from kickabout.models.network import Network
from kickabout.sim2real.logs import JointLog
from kickabout.sim2real.windows import LEAD_FRAMES, Windows, rollout_steps

# Chosen on parts held out of the Go1 and Feetech fitting runs.
ANGLE_LAGS = (0, 1, 2, 4)  # frames before t
COMMAND_LAGS = (0, 1, 2, 3, 5, 8, 12)
HIDDEN = (128, 128)
UPDATES = 3000
BATCH = 64
ROLLOUT_S = 0.4
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.1
FIRST_STEP_WEIGHT = 0.3  # of the one-step error in the loss; a grounded simulator uses that step
AMPLITUDE_SPREAD = 0.1  # each rollout is scaled about the mean pose by about this fraction
WHITENING_FLOOR = 0.5  # directions weaker than this share of a joint's motion are not scaled up in full
NETWORK_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)

_PAST = 1 + max(ANGLE_LAGS + COMMAND_LAGS)
_LINEAR_RATE = 0.3  # the linear part learns more slowly, since its errors compound unchecked
_TRIAL_SHARE = 0.2  # of UPDATES, for each model that is trained only to choose the shares
_LINEAR_SHARE = 0.5  # of UPDATES, for the linear model
_RIDGE = 3e-3  # on whitened inputs
_SAMPLE = 20_000  # frames used for scaling and for the deviation
_MIN_SCALE_RAD = 1e-3  # so that a still joint's noise is not blown up into an input

Layer = tuple[Tensor, Tensor]  # weights (inputs, outputs) and bias
Step = tuple[list[Layer], Layer]  # a network and a linear part, whose outputs add up to each joint's step


def train_network(log: JointLog, seed: int, progress: Callable[[float], object]) -> JointNetwork:
    updates, total = count(), UPDATES * (1 + _LINEAR_SHARE + 4 * _TRIAL_SHARE)

    def tick() -> None:
        if (done := next(updates)) % 20 == 0:
            progress(done / total)

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # faster at this size, and the result does not depend on the core count
    try:
        with torch.enable_grad():
            share = _choose_share(log, seed, tick)
            trainer = _Trainer(log, seed, HIDDEN)
            step = trainer.train(UPDATES, tick)
            if share < 1:
                step = _blend(step, _Trainer(log, seed, ()).train(int(_LINEAR_SHARE * UPDATES), tick), share)
            return trainer.finish(step)
    finally:
        torch.set_num_threads(threads)


def _choose_share(log: JointLog, seed: int, tick: Callable[[], None]) -> float:
    """The network's share of the average, by two-fold cross-validation."""
    halves = _halves(log)
    errors = np.zeros(len(NETWORK_SHARES))
    for fit, test in (halves, halves[::-1]):
        network, linear = (
            _Trainer(fit, seed, h).train(int(_TRIAL_SHARE * UPDATES), tick) for h in (HIDDEN, ())
        )
        windows = Windows(test.runs, _PAST, rollout_steps(test, ROLLOUT_S))
        angles, commands = map(_tensor, windows.take(windows.evenly(1000)))
        for index, share in enumerate(NETWORK_SHARES):
            errors[index] += float(_squared_errors(_blend(network, linear, share), angles, commands).mean())
    return NETWORK_SHARES[np.nan_to_num(errors, nan=np.inf).argmin()]


def _halves(log: JointLog) -> tuple[JointLog, JointLog]:
    """Alternate runs, since runs differ more than the parts of one; failing that, halves of each run."""
    runs = tuple(run for run in log.runs if len(run) > LEAD_FRAMES)
    first, second = runs[::2], runs[1::2]
    if min(sum(len(run) - LEAD_FRAMES for run in half) for half in (first, second)) < 50:
        first = tuple(run[: (len(run) + LEAD_FRAMES + 1) // 2] for run in runs)
        second = tuple(run[(len(run) - LEAD_FRAMES) // 2 :] for run in runs)
    return replace(log, runs=first), replace(log, runs=second)


def _blend(network: Step, linear: Step, share: float) -> Step:
    """The weighted average, which is again a network and a linear part."""
    (*body, last), own = network
    (first,), second = linear
    weights, bias = (share * a + (1 - share) * (b + c) for a, b, c in zip(own, first, second, strict=True))
    return [*body, (share * last[0], share * last[1])], (weights, bias)


def _squared_errors(step: Step, angles: Tensor, commands: Tensor) -> Tensor:
    """Roll out over windows of (n, _PAST + steps, joints), feeding predictions back; gives (n, steps)."""
    layers, linear = step
    steps, joints = angles.shape[1] - _PAST, angles.shape[2]
    # The first layer and the linear part read the same inputs, so they share one product.
    weights, bias = (torch.cat(pair, dim=-1) for pair in zip(layers[0], linear, strict=True))
    from_angles, from_commands = weights.tensor_split([len(ANGLE_LAGS) * joints])
    frames = _PAST - 1 + torch.arange(steps)[:, None] - torch.tensor(COMMAND_LAGS)
    drives = commands[:, frames].flatten(2).transpose(0, 1) @ from_commands + bias
    history = list(angles[:, :_PAST].unbind(1))
    for drive in drives.unbind():
        inputs = torch.cat([history[-1 - lag] for lag in ANGLE_LAGS], dim=1)
        values, direct = torch.addmm(drive, inputs, from_angles).split([len(bias) - joints, joints], dim=1)
        for layer_weights, layer_bias in layers[1:]:
            values = torch.addmm(layer_bias, values.relu(), layer_weights)
        history.append(history[-1] + direct + values)
    return (torch.stack(history[_PAST:], dim=1) - angles[:, _PAST:]).square().mean(dim=2)


def _loss(step: Step, angles: Tensor, commands: Tensor) -> Tensor:
    squares = _squared_errors(step, angles, commands) + 1e-12
    # A mean of RMS errors, so a rollout with a stumble in it does not drown the rest. Logarithms
    # keep gradients the same size as the error falls and the rollouts lengthen.
    whole, first = squares.mean(dim=1).sqrt().mean(), squares[:, 0].sqrt().mean()
    return 2 * (whole.log() + FIRST_STEP_WEIGHT * first.log())


class _Trainer:
    def __init__(self, log: JointLog, seed: int, hidden: tuple[int, ...]) -> None:
        self.log = log
        self.rng = np.random.default_rng(seed)
        self.joints = len(log.joints)

        single = Windows(log.runs, _PAST, 1)
        angles, commands = single.take(single.evenly(_SAMPLE))
        now = _PAST - 1
        inputs = np.concatenate(
            [angles[:, now - np.array(ANGLE_LAGS)], commands[:, now - np.array(COMMAND_LAGS)]],
            axis=1,
        )
        steps = angles[:, -1] - angles[:, -2]
        self.inputs, self.steps = _tensor(inputs.reshape(len(inputs), -1)), _tensor(steps)
        self.centre = self.inputs.mean(dim=0)
        self.whitening = _tensor(_whitening(inputs))
        self.step_scale = self.steps.square().mean(dim=0).sqrt().clamp(min=1e-6)

        sizes = (self.inputs.shape[1], *hidden)
        self.layers = [self._layer(*pair, gain=1.0) for pair in pairwise(sizes)]
        self.layers.append(self._layer(sizes[-1], self.joints, gain=0.0))
        self.linear = self._layer(sizes[0], self.joints, gain=0.0)
        if not hidden:
            self._start_from_ridge()

    def _start_from_ridge(self) -> None:
        """Gradient descent alone is slow to reach the large, opposed weights that a linear model needs."""
        x = ((self.inputs - self.centre) @ self.whitening).double()
        y = (self.steps / self.step_scale).double()
        penalty = _RIDGE * len(x) * torch.eye(x.shape[1], dtype=torch.float64)
        weights, bias = self.layers[0]
        with torch.no_grad():
            weights.copy_(torch.linalg.solve(x.T @ x + penalty, x.T @ y))
            bias.copy_(y.mean(dim=0))

    def _layer(self, inputs: int, outputs: int, gain: float) -> Layer:
        weights = _tensor(self.rng.normal(0, gain / math.sqrt(inputs), (inputs, outputs)))
        return weights.requires_grad_(), torch.zeros(outputs, dtype=torch.float32, requires_grad=True)

    def train(self, updates: int, tick: Callable[[], None]) -> Step:
        longest = rollout_steps(self.log, ROLLOUT_S)
        weights, biases = zip(*self.layers, self.linear, strict=True)
        groups = [{"params": weights, "weight_decay": WEIGHT_DECAY}, {"params": biases, "weight_decay": 0}]
        optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
        windows = Windows(self.log.runs, _PAST, 1)
        for update in range(updates):
            done = update / updates
            # Rollouts lengthen as the model becomes able to follow them.
            steps = min(longest, 1 + int(longest * done * 1.5))
            if steps != windows.steps:
                windows = Windows(self.log.runs, _PAST, steps)
            for group in optimiser.param_groups:
                group["lr"] = LEARNING_RATE * min(1, 20 * done + 0.01, 1.5 * (1 - done))
            optimiser.zero_grad()
            _loss(self._in_radians(), *self._batch(windows)).backward()
            torch.nn.utils.clip_grad_norm_(weights + biases, 1.0, foreach=True)
            optimiser.step()
            tick()
        with torch.no_grad():
            layers, linear = self._in_radians()
        return [(w.detach(), b.detach()) for w, b in layers], linear

    def _batch(self, windows: Windows) -> tuple[Tensor, Tensor]:
        angles, commands = windows.take(self.rng.integers(len(windows), size=BATCH))
        pose = self.centre[: self.joints]
        scale = _tensor(self.rng.lognormal(0, AMPLITUDE_SPREAD, (BATCH, 1, 1)))
        return pose + scale * (_tensor(angles) - pose), pose + scale * (_tensor(commands) - pose)

    def _in_radians(self) -> Step:
        """The layers and the linear part, with the scaling of inputs and outputs folded in."""

        def whitened(weights: Tensor, bias: Tensor) -> Layer:
            weights = self.whitening @ weights
            return weights, bias - self.centre @ weights

        def scaled(weights: Tensor, bias: Tensor) -> Layer:
            return weights * self.step_scale, bias * self.step_scale

        layers = [whitened(*self.layers[0]), *self.layers[1:]]
        layers[-1] = scaled(*layers[-1])
        return layers, scaled(*whitened(self.linear[0] * _LINEAR_RATE, self.linear[1]))

    def finish(self, step: Step) -> JointNetwork:
        layers, linear = step
        hidden = self.inputs
        for weights, bias in layers[:-1]:
            hidden = torch.addmm(bias, hidden, weights).relu()
        errors = hidden @ layers[-1][0] + layers[-1][1] + self.inputs @ linear[0] + linear[1] - self.steps
        if not errors.isfinite().all():
            raise InputError("The network diverged on this log; fit an arx or servo model instead.")
        spread = errors.square().mean(dim=0).sqrt().clamp(min=1e-9)
        head = self._fit_deviation(hidden, errors / spread)
        layers[-1] = torch.cat([layers[-1][0], head[0]], dim=1), torch.cat([layers[-1][1], head[1]])
        lags = np.array(ANGLE_LAGS), np.array(COMMAND_LAGS)
        joints, dt = self.log.joints, self.log.dt
        return JointNetwork(
            joints, dt, _PAST, spread.double().numpy(), *lags, _network([linear]), _network(layers)
        )

    def _fit_deviation(self, hidden: Tensor, errors: Tensor) -> Layer:
        """A last layer for log(deviation / spread), by Gaussian likelihood with the mean held fixed."""
        weights, bias = self._layer(hidden.shape[1], self.joints, gain=0.0)
        scale = hidden.square().mean().sqrt().clamp(min=1e-6)
        optimiser = torch.optim.Adam([weights, bias], lr=0.01, fused=True)
        updates = UPDATES // 10
        for update in range(updates):
            optimiser.param_groups[0]["lr"] = 0.01 * (1 - update / updates)
            rows = torch.from_numpy(self.rng.integers(len(hidden), size=512))
            log_ratio = torch.addmm(bias, hidden[rows] / scale, weights).clamp(
                -MAX_LOG_SPREAD, MAX_LOG_SPREAD
            )
            likelihood = log_ratio + 0.5 * (errors[rows] * (-log_ratio).exp()).square()
            optimiser.zero_grad()
            (likelihood.mean() + 0.05 * weights.square().sum() / self.joints).backward()
            optimiser.step()
        return weights / scale, bias


def _whitening(inputs: np.ndarray) -> np.ndarray:
    """Decorrelate each joint's (n, lags, joints) inputs: successive frames are nearly equal."""
    _, lags, joints = inputs.shape
    blocks = []
    for own in inputs.T:
        covariance = np.cov(own, bias=True)
        variances, directions = np.linalg.eigh(covariance)
        least = WHITENING_FLOOR**2 * covariance.diagonal().mean() + _MIN_SCALE_RAD**2
        blocks.append(directions / np.sqrt(variances.clip(min=0) + least) @ directions.T)
    by_lag = np.arange(lags * joints).reshape(joints, lags).T.ravel()
    return block_diag(*blocks)[by_lag]


def _tensor(values: np.ndarray) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(values, np.float32))


def _network(layers: list[Layer]) -> Network:
    weights, biases = (tuple(t.detach().numpy().copy() for t in part) for part in zip(*layers, strict=True))
    return Network(weights, biases)
