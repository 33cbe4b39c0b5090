"""Teach soccer robots skills in simulation and carry them to hardware."""
