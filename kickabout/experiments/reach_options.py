"""The options of `kickabout train reach`."""

from kickabout.experiments.options import Training


class TrainReach(Training):
    """Learn inverse kinematics by motor babbling."""
