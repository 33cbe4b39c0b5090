"""The recipes behind the commands, with their run folders and reports."""
