from hypothesis import HealthCheck, settings

import assembly_suite  # noqa: F401 (registers the ids)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,  # the first example may compile
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
