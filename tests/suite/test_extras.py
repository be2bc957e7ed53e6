import json
from types import SimpleNamespace

import pytest

from assembly_suite import InputError, importing

COMMIT = {"vcs_info": {"vcs": "git", "commit_id": "abc"}}


@pytest.mark.parametrize(
    ("origin", "target"),
    [
        ({"url": "file:///suite", "dir_info": {}}, ".[train]"),
        ({"url": "file:///a.whl", "archive_info": {}}, "assembly-suite[train] @ file:///a.whl"),
        ({"url": "file:///a", **COMMIT}, "assembly-suite[train] @ git+file://localhost/a@abc"),
        ({"url": "https://a.test", **COMMIT}, "assembly-suite[train] @ git+https://a.test@abc"),
    ],
)
def test_a_missing_extra_is_installed_from_where_the_suite_came(monkeypatch, origin, target):
    installed = SimpleNamespace(read_text=lambda _: json.dumps(origin))
    monkeypatch.setattr(importing, "distributions", lambda name: [installed])
    with pytest.raises(InputError) as refusal:
        importing.require_extra("train", "no_such_module")
    assert str(refusal.value).endswith(f'pip install "{target}"')
