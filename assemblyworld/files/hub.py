"""The published benchmark, from the Hugging Face Hub."""

from pathlib import Path

from assembly_suite.errors import InputError
from assembly_suite.extras import require_extra
from assemblyworld.files.access import read_bytes, require_hash
from assemblyworld.files.package import INDEX
from assemblyworld.limits import MAX_JSON_BYTES

OFFICIAL = "hub:official"  # what stands for it in place of a path
REPOSITORY = "AssemblyWorld/AssemblyWorldBench"
COMMIT = "f351f0f6e9f8a314ec7593e847d07a45b776481e"
INDEX_SHA256 = "2e45070ffa1d3eafe4f1a127d0df96feda0244c00ea77e2e260b249b551b06c3"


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
    require_hash(read_bytes(index, MAX_JSON_BYTES), INDEX_SHA256, index)
    return index.parent
