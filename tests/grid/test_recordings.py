"""The authors' recipe files. Their recorded episodes are replayed in tests/agreement."""

from assemblygrid.description.blueprint import built_in_recipes
from assemblygrid.description.recipe import Recipe
from tests.recordings import GRID_RECORDINGS, needs_recordings

pytestmark = needs_recordings


def test_built_in_recipes_are_the_authors():
    theirs = [Recipe.load(path) for path in (GRID_RECORDINGS / "recipes").glob("*.json")]
    assert len(theirs) == len(built_in_recipes()) == 10
    for recipe in theirs:
        for step in recipe.operations:  # so leaving these out says the same
            assert set(step.role_skills.values()) <= {step.kind}
        without_skills = {"operations": {"__all__": {"role_skills"}}}
        ours = built_in_recipes()[recipe.id]
        assert ours.model_dump(exclude=without_skills) == recipe.model_dump(exclude=without_skills)
