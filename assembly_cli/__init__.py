"""The `assembly` command: its arguments, progress and messages. The libraries do the work."""
