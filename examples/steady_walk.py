"""A reward of your own: the Nao's walk, with a charge for shaking the camera.

kickabout train walk --import examples/steady_walk.py --env NaoSteadyWalk-v0
"""

import numpy as np

import kickabout
from kickabout.envs.nao_walk import NaoWalk


class NaoSteadyWalk(NaoWalk):
    def _judge(self, rows):
        rewards, fell = super()._judge(rows)
        shake = np.linalg.norm(self.world.base[rows, 10:13], axis=1)  # the torso's true spin, rad/s
        return rewards - 0.2 * shake * self.interface.dt, fell


kickabout.register_task("NaoSteadyWalk-v0", NaoSteadyWalk)
