import errno
import os

import pytest

from assembly_suite import InputError
from assembly_suite.reading import MAX_FILE_BYTES, read_document
from assembly_suite.writing import atomic_file, write_json


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("a.json", '{\r\n"tête": [1, 2.5]\r\n}'), ("a.yaml", "# note\r\ntête:\r\n- 1\r\n- 2.5\r\n")],
)
def test_files_are_read_as_people_save_them(tmp_path, encoding, name, text):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert read_document(tmp_path / name) == {"tête": [1, 2.5]}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("010", 10),
        ("1e-3", 0.001),
        ("1_000", 1000),
        ("NO", "NO"),
        ("1:30", "1:30"),
        ("2026-01-01", "2026-01-01"),
        ("", None),
        ("true", True),
    ],
)
def test_yaml_values_mean_what_they_seem_to(tmp_path, text, value):
    (tmp_path / "a.yaml").write_text(f"key: {text}")
    found = read_document(tmp_path / "a.yaml")["key"]
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", b'{"M": 1,\n"M": 2}', "the key 'M' is given 2 times"),
        ("a.yaml", b"M: 1\nM: 2", "the key 'M' is given 2 times"),
        ("a.json", b'{"M": 1,\n}', "line 2: not valid JSON"),
        ("a.yaml", b"M: 1\n\tN: 2", "line 2: not valid YAML"),
        ("a.yaml", b"M: !!python/name:os.getcwd", "not valid YAML"),
        ("a.yaml", b"M: !!bool maybe", "not valid YAML"),
        ("a.yaml", b"M: !!int [1]", "not valid YAML"),
        ("a.yaml", "id: tête".encode("cp1252"), "Save it as UTF-8"),
        ("a.json", '"tête"'.encode("cp1252"), "Save it as UTF-8"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.json", b" " * (MAX_FILE_BYTES + 1), "over the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_document(tmp_path / name)


def test_a_result_is_replaced_only_on_request(tmp_path):
    path = tmp_path / "result.json"
    write_json(path, 1)
    with pytest.raises(InputError, match="exists"):
        write_json(path, 2)
    write_json(path, 3, overwrite=True)
    assert path.read_text() == "3\n"


def test_a_full_disk_keeps_the_earlier_result(tmp_path):
    path = tmp_path / "result.json"
    write_json(path, 1)
    with pytest.raises(InputError, match="No space"), atomic_file(path, overwrite=True) as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [(path.name, "1\n")]
