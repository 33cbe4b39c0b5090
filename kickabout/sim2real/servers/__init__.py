"""The simulator behind the robots' own protocols."""
