"""Links to real robots, and the safety layer that every command passes through."""
