"""The digests' files, and the checksums in them.

A value that must agree exactly is kept as a checksum. One that agrees only to a tolerance is kept
as a number, since a checksum of rounded numbers would fail whenever two fell either side of a step.
"""

import functools
import gzip
import hashlib
import json
from pathlib import Path

import numpy as np

DATA = Path(__file__).parent / "data"
FORMAT = {"format": "assembly-agreement", "version": 1}


def path_of(name):
    return DATA / f"{name}.json.gz"


@functools.cache
def load(name):
    document = json.loads(gzip.decompress(path_of(name).read_bytes()))
    assert FORMAT.items() <= document.items()
    return document


def checksum(facts, *arrays):
    """48 bits of a hash of JSON data and of arrays, whatever their dtype."""
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    for array in arrays:
        digest.update(repr(np.shape(array)).encode() + (np.asarray(array, "<f8") + 0).tobytes())
    return digest.hexdigest()[:12]


def real(number):
    """A float that JSON writes alike whenever `==` holds, as it does for 0, 0.0 and -0.0."""
    return float(number) + 0.0


def sample_of(points):
    """Every 50th row, and the mean of all, which a change to any one row moves."""
    return np.vstack([points[::50], np.mean(points, axis=0)])
