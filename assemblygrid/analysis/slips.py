"""Likely mistakes in a recipe, which do not keep it from being finished."""

from collections.abc import Iterator

import networkx as nx

from assemblygrid.description.recipe import Recipe


def slips(recipe: Recipe) -> Iterator[str]:
    used = {recipe.final_token, *(token for step in recipe.operations for token in step.inputs)}
    for token in recipe.tokens:
        if token not in used:
            yield f"Nothing consumes {token!r}, so each one made or picked fills a hand for good."
    yield from _unlisted_makers(recipe)


def _unlisted_makers(recipe: Recipe) -> Iterator[str]:
    for step in recipe.operations:
        earlier = nx.ancestors(recipe.precedence, step.id)
        for token in step.distinct_inputs:
            makers = {other.id for other in recipe.operations if other.output == token}
            if token not in recipe.raw_tokens and makers.isdisjoint(earlier):
                yield (
                    f"{step.id!r} lists no maker of {token!r} among its predecessors. It still "
                    "waits for the token, but the bounds and due times do not count that."
                )
