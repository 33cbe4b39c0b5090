"""SB3's PPO, in rounds that can be stopped between and taken up again with the same result."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import create_mlp
from stable_baselines3.common.utils import set_random_seed
from stable_baselines3.common.vec_env import VecEnv

from kickabout.models.network import Network

WIDTH = 128  # of both hidden layers
UPDATE_STEPS, MINIBATCHES = 25, 4  # each env's steps between updates, and the parts that they are split into
SETTINGS: dict[str, Any] = {
    "n_epochs": 3,
    "gamma": 0.98,
    "gae_lambda": 0.9,
    "max_grad_norm": 1.0,
    "vf_coef": 2.0,
    "stats_window_size": 1 << 20,  # a round's episodes are all kept
    "device": "cpu",
}
LEARNING_RATES = (1e-3, 5e-5)  # at the start and at the end
NOISE = (0.5, 0.15)  # standard deviation of the actions, likewise
ADAM = ("step", "exp_avg", "exp_avg_sq")


class _Bodies(torch.nn.Module):
    """The hidden layers. The actor sees only the first `seen` numbers of an observation, and the critic all."""

    latent_dim_pi = latent_dim_vf = WIDTH

    def __init__(self, seen: int, size: int) -> None:
        super().__init__()
        self.seen = seen
        self.actor, self.critic = (torch.nn.Sequential(*create_mlp(n, 0, [WIDTH, WIDTH])) for n in (seen, size))

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(observations), self.forward_critic(observations)

    def forward_actor(self, observations: torch.Tensor) -> torch.Tensor:
        return self.actor(observations[:, : self.seen])

    def forward_critic(self, observations: torch.Tensor) -> torch.Tensor:
        return self.critic(observations)


class _Policy(ActorCriticPolicy):
    def __init__(self, *args: Any, seen: int, **settings: Any) -> None:
        self._seen = seen
        settings["optimizer_kwargs"] = {"fused": True, "eps": 1e-5}
        super().__init__(*args, **settings)
        self.log_std.requires_grad_(False)  # it follows NOISE, so that it ends low whatever the budget

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = _Bodies(self._seen, self.features_dim)  # type: ignore[assignment]


class Learner:
    """The actor sees the first `seen` numbers of each observation. Its actions times `mixing` are its outputs."""

    def __init__(self, env: VecEnv, seen: int, mixing: np.ndarray, seed: int, tensorboard: Path) -> None:
        torch.set_num_threads(1)  # sums would otherwise depend on the number of cores
        batch = UPDATE_STEPS * env.num_envs // MINIBATCHES
        self._model = PPO(
            _Policy, env, n_steps=UPDATE_STEPS, batch_size=batch, seed=seed, policy_kwargs={"seen": seen}, **SETTINGS
        )
        self._model.set_logger(Logger(None, [TensorBoardOutputFormat(str(tensorboard))]))
        self._env, self._mixing, self._seed = env, mixing, seed

    def learn(self, index: int, rounds: int, steps: int) -> list[dict[str, Any]]:
        """Round `index` of `rounds`: new episodes, and `steps` in each env. Returns the episodes that ended."""
        model, episodes = self._model, list[dict[str, Any]]()
        share = index / max(rounds - 1, 1)
        model.lr_schedule = lambda _: float(np.interp(share, (0, 1), LEARNING_RATES))
        model.policy.log_std.fill_(np.interp(share, (0, 1), np.log(NOISE)))
        # A round depends on the past through the weights and Adam's moments alone.
        rng = np.random.default_rng([self._seed, index])
        set_random_seed(int(rng.integers(1 << 32)))
        self._env.seed(int(rng.integers(1 << 40, 1 << 62)))  # far from the seeds on which policies are scored
        model.num_timesteps, model._last_obs = index * steps * model.n_envs, None

        def keep(variables: dict[str, Any], _: object) -> bool:
            episodes.extend(variables["infos"][row] for row in np.flatnonzero(variables["dones"]))
            return True

        model.learn(steps * model.n_envs, keep, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        return episodes

    def log(self, figures: Mapping[str, float]) -> None:
        """To TensorBoard, with PPO's own figures from its last update."""
        for name, value in figures.items():
            self._model.logger.record(f"rollout/{name}", value)
        self._model.logger.dump(self._model.num_timesteps)

    def _actor(self) -> list[torch.nn.Linear]:
        layers = (*self._model.policy.mlp_extractor.get_submodule("actor").children(), self._model.policy.action_net)
        return [layer for layer in layers if isinstance(layer, torch.nn.Linear)]

    def network(self) -> Network:
        weights = [layer.weight.detach().numpy().T.copy() for layer in self._actor()]
        biases = [layer.bias.detach().numpy().copy() for layer in self._actor()]
        weights[-1], biases[-1] = ((each[-1] @ self._mixing).astype(np.float32) for each in (weights, biases))
        return Network(tuple(weights), tuple(biases))

    def load_network(self, network: Network) -> None:
        weights, biases = list(network.weights), list(network.biases)
        weights[-1], biases[-1] = (each[-1] @ np.linalg.inv(self._mixing) for each in (weights, biases))
        for layer, weight, bias in zip(self._actor(), weights, biases, strict=True):
            layer.weight.data.copy_(torch.as_tensor(weight.T))
            layer.bias.data.copy_(torch.as_tensor(bias))

    def state(self) -> dict[str, np.ndarray]:
        policy, arrays = self._model.policy, {}
        for name, parameter in policy.named_parameters():
            arrays[name] = parameter.detach().numpy()
            arrays |= {f"{name}.{key}": v.numpy() for key, v in policy.optimizer.state.get(parameter, {}).items()}
        return arrays

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        policy = self._model.policy
        for name, parameter in policy.named_parameters():
            parameter.data.copy_(torch.as_tensor(arrays[name]))
            if parameter.requires_grad:
                policy.optimizer.state[parameter] = {key: torch.tensor(arrays[f"{name}.{key}"]) for key in ADAM}

    def close(self) -> None:
        self._model.logger.close()
