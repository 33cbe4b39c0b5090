"""Tasks, the core that steps them, and adapters for Gymnasium and SB3."""
