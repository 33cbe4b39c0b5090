"""Joint logs: commanded and measured angles on a regular clock, read from and written to CSV."""

from kickabout.sim2real.logs.joint_log import JointLog, Run, same_rate
from kickabout.sim2real.logs.reading import read_logs
from kickabout.sim2real.logs.writing import log_header, log_row, write_log

__all__ = ["JointLog", "Run", "log_header", "log_row", "read_logs", "same_rate", "write_log"]
