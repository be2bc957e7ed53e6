"""The original's files: benchmark packages, and the episode archives that they hold."""
