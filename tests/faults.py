"""What goes wrong with files: strategies that spoil them, and a disk that fills up."""

import copy
import resource
from contextlib import contextmanager

from hypothesis import strategies as st

_SCALARS = st.none() | st.booleans() | st.integers() | st.text(max_size=5)
DOCUMENTS = st.recursive(
    _SCALARS | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)
_AWKWARD = st.sampled_from([-1, 0, 2, 0.5, 10**400, float("nan"), "", "7", "\0", [], {}, [[]]])
_SIGNS = st.sampled_from([bytes([sign]) for sign in b"\0\t\n\r !\"#&'*,-.0:?[]_e{|}\xff"])


@st.composite
def damaged(draw, content):
    """`content` with a few bytes lost, changed or added, or cut short."""
    start = draw(st.integers(0, len(content)))
    end = start + draw(st.sampled_from([0, 1, 2, 8, len(content)]))
    return content[:start] + b"".join(draw(st.lists(_SIGNS, max_size=3))) + content[end:]


@st.composite
def altered(draw, document):
    """`document` with one entry, at any depth, left out or given another value."""
    holder = whole = copy.deepcopy(document)
    while True:
        key = draw(
            st.sampled_from(list(holder if isinstance(holder, dict) else range(len(holder))))
        )
        if not (holder[key] and isinstance(holder[key], dict | list) and draw(st.integers(0, 2))):
            break
        holder = holder[key]
    if draw(st.integers(0, 5)):
        holder[key] = draw(_AWKWARD | DOCUMENTS)
    else:
        del holder[key]
    return whole


@contextmanager
def files_no_larger_than(size):
    """Writing past `size` fails part of the way, as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
