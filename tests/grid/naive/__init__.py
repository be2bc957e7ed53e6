"""A slow, plain twin of the AssemblyGrid simulator, to test the fast one against.

It was written from the benchmark's rules and shares no code with `assemblygrid`. Keep it that
way, and keep it obvious: a shortcut taken on both sides is a shortcut that nothing checks.

A robot is its (row, column), and an item is a (product, token) pair. The rules give an item one
holder, so the twin is no oracle for a recipe in which a token can exist twice at once.
"""
