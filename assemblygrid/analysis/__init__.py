"""What a description tells without play: whether it can be finished, its shape and its bounds."""
