"""Generated cells and recipes, in splits that share no layout and no recipe structure."""
