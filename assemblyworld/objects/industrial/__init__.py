"""Machine parts with holes that mate, in millimetres."""
