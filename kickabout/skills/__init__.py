"""Controllers that see only what a real robot senses."""
