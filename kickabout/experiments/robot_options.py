"""The options of the commands that talk to robots."""

from kickabout.experiments.options import Options


class Deploy(Options):
    """Run a policy on a robot."""


class Record(Options):
    """Log a robot."""


class Serve(Options):
    """Serve the simulator on a robot protocol."""
