"""From a robot's logs to a grounded simulator, and back to the robot."""
