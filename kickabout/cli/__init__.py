"""The `kickabout` command."""
