"""The simulated robots that a kick is trained on."""

from dataclasses import replace

from kickabout.envs.rollouts import Setting


def pair_of_robots(setting: Setting) -> list[Setting]:
    """Random specimens are paired with the nominal robot, and any other robot with itself.

    No specimen is as strong and as tight in all its joints, and a kick that suits only them may miss the ball on it.
    """
    if setting.specimen == "random":
        return [setting, replace(setting, specimen=None)]
    return [setting, setting]
