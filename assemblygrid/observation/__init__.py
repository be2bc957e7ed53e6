"""What robots and critics see of a world."""
