"""The published benchmark: where it lies on the Hugging Face Hub, and the hashes of its files."""

import functools
from collections.abc import Mapping
from pathlib import Path

from assembly_suite.errors import InputError
from assembly_suite.importing import require_extra
from assemblyworld.files.access import file_sha256, require_hash

INDEX = "benchmark.json"
OFFICIAL = "hub:official"  # what stands for it in place of a path
REPOSITORY = "AssemblyWorld/AssemblyWorldBench"
COMMIT = "f351f0f6e9f8a314ec7593e847d07a45b776481e"
_HASHES = Path(__file__).parents[1] / "data" / "official.sha256"


@functools.cache
def official_hashes() -> Mapping[str, str]:
    """The authors' SHA-256 of each JSON file, by its path. Those files hold the other hashes."""
    return {name: digest for digest, name in map(str.split, _HASHES.read_text().splitlines())}


def fetch_official() -> Path:
    """The package's folder in the Hub's cache. What is not there yet is downloaded."""
    require_extra("official", "huggingface_hub")
    import huggingface_hub

    try:
        found = huggingface_hub.snapshot_download(REPOSITORY, repo_type="dataset", revision=COMMIT)
    except Exception as error:  # its errors descend from whichever HTTP library it uses
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{REPOSITORY} cannot be downloaded: {reason}\n"
            "Check the network and your access to it, or give the folder of a copy."
        ) from None
    index = Path(found) / INDEX
    require_hash(file_sha256(index), official_hashes()[INDEX], index)
    return index.parent
