import errno
import gzip
import io
import json
import os
from contextlib import redirect_stdout
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assembly_suite import InputError
from assembly_suite.reading import MAX_FILE_BYTES, read_document
from assembly_suite.validation import Description
from assembly_suite.writing import atomic_file, atomic_folder, write_files, write_json
from tests.faults import DOCUMENTS, damaged, files_no_larger_than
from tests.yaml_text import as_yaml

LAUGHS = "a0: &a0 [0]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(40))
MERGES = LAUGHS.replace("[0]", "{M: 1}").replace(" [", " {<<: [").replace("]\n", "]}\n")
XML = '<?xml version="1.0"?>\n<puzzle name="tête"/>'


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
        ("=", "="),
        ("<<", "<<"),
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
        ("a.yaml", b"1: a\n01: b", "the key 1 is given 2 times"),
        ("a.yaml", b"a: &a {M: 1}\nb: {<<: *a, N: 1, N: 2}", "the key 'N' is given 2 times"),
        ("a.yaml", MERGES.encode(), "aliases stand for over 2,000,000 values"),
        ("a.yaml", b"[1]: 2", "line 1: not valid YAML: a key is a list"),
        ("a.yaml", b"M: \x1b[0m1", "the control character U.001B"),
        ("a.yaml", b"M: !!set {1, 2}", "not valid YAML"),
        ("a.yaml", b"M: &self [*self]", "nested too deeply"),
        ("a.yaml", LAUGHS.encode(), "aliases stand for over 2,000,000 values"),
        ("a.json", b"\r\n", "is empty"),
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


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.xmpuzzle", gzip.compress(XML.encode()), "compressed with gzip"),
        ("a.json", gzip.compress(b"{}"), "compressed with gzip"),
        ("a.xml", XML.encode(), "XML"),
        ("a.yaml", XML.encode("utf-16"), "XML"),
        ("a.json", XML.encode("cp1252"), "XML"),
        ("a.xlsx", b"PK\x03\x04\x14\x00" + bytes(MAX_FILE_BYTES), "ZIP"),
        ("a.yaml", rb"{\rtf1\ansi M: 4}", "rich text"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        ("a.toml", b"M = 4\nN = 5\n", ""),
        ("a.ini", b"[cell]\nM=4\n", "If it is meant as YAML: line 2"),
        ("a.csv", b"M,N\n4,5\n", ""),
    ],
    ids=lambda value: str(value)[:12],
)
def test_another_format_is_refused_as_such(tmp_path, name, content, said):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(
        InputError, match=r"format that we do not read\. Give JSON or YAML"
    ) as raised:
        read_document(tmp_path / name)
    assert said in str(raised.value)
    assert "UTF-8" not in str(raised.value)


def test_yaml_may_have_any_other_suffix(tmp_path):
    (tmp_path / "cell.txt").write_text("M: 4")
    assert read_document(tmp_path / "cell.txt") == {"M": 4}


def test_merge_keys_give_way_to_a_mappings_own(tmp_path):
    (tmp_path / "a.yaml").write_text("- &a {M: 1, N: 2}\n- &b {N: 3, <<: *a}\n- {<<: [*b, *a]}")
    assert read_document(tmp_path / "a.yaml") == [{"M": 1, "N": 2}, *[{"M": 1, "N": 3}] * 2]


def test_a_document_marked_as_yaml_1_1_means_the_same(tmp_path):
    (tmp_path / "a.yaml").write_text("%YAML 1.1\n---\nN: 010\nid: NO")
    assert read_document(tmp_path / "a.yaml") == {"N": 10, "id": "NO"}


def test_aliases_and_a_file_at_the_limit_are_read(tmp_path):
    (tmp_path / "a.yaml").write_text("a: &same {M: 1}\nb: *same")
    assert read_document(tmp_path / "a.yaml") == {"a": {"M": 1}, "b": {"M": 1}}
    (tmp_path / "a.json").write_bytes(b"7".ljust(MAX_FILE_BYTES))
    assert read_document(tmp_path / "a.json") == 7


@pytest.mark.parametrize("name", ["a\0.yaml", "\ud800.yaml"], ids=ascii)
def test_a_name_that_no_file_can_have_is_an_error(name):
    with pytest.raises(InputError, match="not a file name"):
        read_document(name)


@given(
    DOCUMENTS, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.sampled_from(["\n", "\r\n"])
)
def test_any_document_is_read_back(tmp_path_factory, document, encoding, newline):
    texts = {
        "any.json": json.dumps(document, indent=1, ensure_ascii=False),
        "any.yaml": as_yaml(document, style='"'),
    }
    for name, text in texts.items():
        path = tmp_path_factory.getbasetemp() / name
        path.write_text(text, encoding, newline=newline)
        assert read_document(path) == document


@settings(max_examples=150)
@given(
    st.sampled_from(["any.json", "any.yaml"]),
    damaged(b'{"a": [1, 2.5e3, null], "b": {"c": "d"}}')
    | damaged(b"a: &x [1, 2.5]\nb:\n- c: *x\n"),
)
def test_any_bytes_give_plain_values_or_an_error_that_names_the_file(
    tmp_path_factory, name, content
):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(content)
    try:
        json.dumps(read_document(path))
    except InputError as error:
        assert str(error).startswith(f"{path}: ")


def test_a_newer_version_is_named_before_its_new_keys():
    class Stored(Description):
        version: Literal[1, 2]

    assert Stored.parse({"version": 2}, "a.json").version == 2
    with pytest.raises(InputError, match=r"a\.json: has format version 3\. Upgrade"):
        Stored.parse({"novelty": 1, "version": 3}, "a.json")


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


def test_files_that_belong_together_are_all_replaced_or_none(tmp_path):
    small, large = tmp_path / "small", tmp_path / "large"
    write_files({small: b"old", large: b"old"})
    with files_no_larger_than(100), pytest.raises(InputError, match="large: cannot be written"):
        write_files({small: b"new", large: b"new" * 100}, overwrite=True)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old", b"old"]


def test_a_result_that_appears_meanwhile_is_kept(tmp_path):
    path = tmp_path / "result.json"
    with pytest.raises(InputError, match="exists"), atomic_file(path):
        write_json(path, 1)
    assert path.read_text() == "1\n"


def test_printing_to_a_full_disk_is_an_error_without_a_traceback(assembly, tmp_path):
    with (
        io.TextIOWrapper((tmp_path / "ids").open("wb", 0), write_through=True) as output,
        redirect_stdout(output),
        files_no_larger_than(0),
    ):
        status, _, errors = assembly("list")
    assert (status, errors) == (2, "error: The output cannot be written: File too large.\n")


def test_a_folder_appears_whole_or_not_at_all(tmp_path):
    folder = tmp_path / "new" / "run"
    with pytest.raises(KeyError), atomic_folder(folder) as draft:
        (draft / "a").write_text("half")
        raise KeyError
    assert list(tmp_path.iterdir()) == []
    with atomic_folder(folder) as draft:
        (draft / "a").write_text("whole")
        assert not folder.exists()
    assert sorted(tmp_path.rglob("*")) == [folder.parent, folder, folder / "a"]
    with pytest.raises(InputError, match="new or an empty folder"), atomic_folder(folder):
        pass
    assert (folder / "a").read_text() == "whole"


def test_a_folder_that_was_filled_meanwhile_is_kept(tmp_path):
    folder = tmp_path / "run"
    folder.mkdir()
    with pytest.raises(InputError, match="cannot be written"), atomic_folder(folder) as draft:
        (draft / "a").write_text("ours")
        (folder / "a").write_text("theirs")
    assert [path.read_text() for path in tmp_path.rglob("a")] == ["theirs"]
