"""What an agent is shown says nothing of the answer beyond the reference that was asked for."""

import gymnasium as gym
import pytest

CUSTOM = "AssemblyWorld-Custom-v1"


@pytest.mark.parametrize("reference", ["final-image", "manualbook"])
@pytest.mark.parametrize("colours", [None, True])
def test_a_reference_is_the_same_whatever_colours_the_scene_has(reference, colours):
    plain, coloured = (
        gym.make(CUSTOM, reference=reference, colours=each).unwrapped for each in (False, colours)
    )
    seen, also = (env.reset(options={"instance": 0})[0] for env in (plain, coloured))
    assert (seen["view"] != also["view"]).any()
    assert (seen["reference"] == also["reference"]).all()
    page = "read_manual_page", {"page": 1}
    assert plain.call(*page) == coloured.call(*page)
