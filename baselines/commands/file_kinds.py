"""Tell which kind of file a document is, by its keys."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path

from assembly_suite.errors import InputError
from assembly_suite.validation import Description
from assemblygrid.description.config import Config
from assemblygrid.description.recipe import Recipe
from assemblyworld.files.manifest import ObjectFile
from assemblyworld.files.poses import PoseFile
from baselines.campaign.plan import Campaign
from baselines.training.settings import PPOSettings, QMIXSettings
from chain_env.interlock.manifest import LockFile
from chain_env.stacking.manifest import Manifest

Kind = type[Description]

# Of two that match equally well, the earlier is taken.
KINDS: tuple[Kind, ...] = (
    Config,
    Recipe,
    Campaign,
    PPOSettings,
    QMIXSettings,
    LockFile,
    Manifest,
    ObjectFile,
    PoseFile,
)
LEAST_LIKENESS = 0.6  # as for the suggestion that a misspelt key then gets
MOST_KEYS, LONGEST_KEY = 100, 60  # that are compared
_WHAT_IS_CHECKED = "a cell, a recipe, training settings, a campaign, a puzzle or an object"


def kind_of(document: object, path: Path) -> Kind:
    """The kind whose format the document names, or else whose keys are most like its own."""
    if not isinstance(document, Mapping):
        found = "is empty" if document is None else "has no keys with values"
        raise InputError(f"{path}: {found}. Give {_WHAT_IS_CHECKED}.")
    named = document.get("format") or document.get("schema")
    for kind in KINDS:
        if "format" in kind.model_fields and kind.model_fields["format"].default == named:
            return kind
    if isinstance(named, str) and named.startswith(("assembly-", "assemblygrid-result-")):
        raise InputError(f"{path}: is an output, in the format {named!r}. Give {_WHAT_IS_CHECKED}.")
    keys = [str(key)[:LONGEST_KEY] for key in islice(document, MOST_KEYS)]
    scores = {kind: sum(_match(key, kind) for key in keys) for kind in KINDS}
    best = max(KINDS, key=scores.__getitem__)
    if keys and not scores[best]:
        raise InputError(f"{path}: Unknown key {keys[0]!r}. No key is one of {_WHAT_IS_CHECKED}.")
    return best


def _match(key: str, kind: Kind) -> float:
    """1 for a key of this kind, less for a misspelt one, and 0 for a stranger."""
    known = (field.alias or name for name, field in kind.model_fields.items())
    likeness = max(SequenceMatcher(None, key.lower(), name.lower()).ratio() for name in known)
    return likeness**2 if likeness >= LEAST_LIKENESS else 0.0
