"""Fitted functions that run anywhere: no physics engine and no torch."""
