"""The digests themselves."""

import gzip
import hashlib

import numpy as np
import pytest

from tests.agreement.digests import checksum, load, path_of
from tests.agreement.make_digests import MAKERS, make
from tests.recordings import needs_recordings


@needs_recordings
@pytest.mark.parametrize("name", MAKERS)
def test_the_digest_is_that_of_the_recordings(name):
    stored, fresh = gzip.decompress(path_of(name).read_bytes()), make(name)
    hashes = [hashlib.sha256(text).hexdigest() for text in (stored, fresh)]  # too long to diff
    assert hashes[0] == hashes[1], "Run python -m tests.agreement.make_digests."


def test_a_checksum_notices_the_last_bit_and_the_shape_but_not_the_dtype():
    values = np.arange(6, dtype=np.float32)
    assert checksum([1], values) == checksum([1], values.astype(np.int8))
    changed = (np.nextafter(values, 9), values.reshape(2, 3), values[::-1])
    assert len({checksum([2], values), *(checksum([1], each) for each in (values, *changed))}) == 5


@pytest.mark.agreement
def test_no_recording_is_left_out():
    counts = {
        (name, key): len(entries)
        for name in MAKERS
        for key, entries in load(name).items()
        if key not in ("format", "version")
    }
    assert counts == {
        ("assemblygrid", "episodes"): 113,
        ("assemblygrid", "scenarios"): 9,
        ("assemblygrid", "interference"): 3,
        ("assemblyworld", "shapes"): 7,
        ("assemblyworld", "cases"): 20,
        ("chain", "episodes"): 46,
        ("chain", "levels"): 67,
        ("chain", "packings"): 41,
        ("chain", "generated"): 19,
    }
