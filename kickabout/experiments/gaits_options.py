"""The options of `kickabout train gaits`."""

from kickabout.experiments.options import Search


class TrainGaits(Search):
    """Evolve an Aibo trot for each surface."""
