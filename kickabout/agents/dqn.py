"""SB3's DQN with double Q-learning, mirrored experience, and exploration that avoids known blunders."""

from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecEnv

from kickabout.models.network import Network
from kickabout.skills.interface import Mirror

TEMPERATURE = 0.15  # of exploratory moves, in units of reward


class DoubleDQN(DQN):
    """Mirroring turns half of each batch left for right, so that neither side can stay weak."""

    def __init__(self, env: VecEnv, mirror: Mirror | None = None, **settings: Any) -> None:
        optimiser = {"optimizer_kwargs": {"fused": True}}
        settings["policy_kwargs"] = settings.get("policy_kwargs", {}) | optimiser
        super().__init__("MlpPolicy", env, target_update_interval=env.num_envs, **settings)
        self._mirror, self._rng = mirror, np.random.default_rng(self.seed)

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each env explores by itself, drawing from a softmax: a uniform draw would mostly be a foul."""
        with torch.no_grad():
            values = self.q_net.q_net(torch.as_tensor(self._last_obs)).numpy()
        exploring = self._rng.random((n_envs, 1)) < self.exploration_rate
        actions = (values + exploring * TEMPERATURE * self._rng.gumbel(size=values.shape)).argmax(axis=1)
        return actions, actions

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        assert self.replay_buffer is not None
        self._update_learning_rate(self.policy.optimizer)
        online, target = self.q_net.q_net, self.q_net_target.q_net
        for _ in range(gradient_steps):
            batch = self.replay_buffer.sample(batch_size)
            if self._mirror:
                half = slice(batch_size // 2)
                for observations in (batch.observations.numpy(), batch.next_observations.numpy()):
                    observations[half] = observations[half][:, self._mirror.order] * self._mirror.signs
                batch.actions.numpy()[half] = self._mirror.moves[batch.actions.numpy()[half]]
            with torch.no_grad():
                chosen = online(batch.next_observations).argmax(dim=1, keepdim=True)
                onward = (1 - batch.dones) * target(batch.next_observations).gather(1, chosen)
                wanted = batch.rewards + (self.gamma if batch.discounts is None else batch.discounts) * onward
            loss = torch.nn.functional.mse_loss(online(batch.observations).gather(1, batch.actions), wanted)
            self.policy.optimizer.zero_grad()
            loss.backward()
            self.policy.optimizer.step()
        self._n_updates += gradient_steps

    def network(self) -> Network:
        """The target network: a running mean of the weights, and so steadier than the latest ones."""
        layers = [layer for layer in self.q_net_target.q_net if isinstance(layer, torch.nn.Linear)]
        return Network(
            tuple(layer.weight.detach().numpy().T.copy() for layer in layers),
            tuple(layer.bias.detach().numpy().copy() for layer in layers),
        )

    def load_network(self, network: Network) -> None:
        arrays = [a for weights, bias in zip(network.weights, network.biases, strict=True) for a in (weights.T, bias)]
        for q_net in (self.q_net, self.q_net_target):
            for parameter, array in zip(q_net.parameters(), arrays, strict=True):
                parameter.data.copy_(torch.as_tensor(array))
