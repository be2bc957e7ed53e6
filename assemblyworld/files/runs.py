"""Runs of the original: `blocks/<block>/samples/<slug>/`, each with a result and an archive."""

from pathlib import Path

from pydantic import AwareDatetime

from assembly_suite.errors import InputError
from assemblyworld.files.access import Foreign, file_sha256, require_hash

FINAL_ARCHIVE, RESULT = "final.episode.zip", "result.json"


class _Saved(Foreign):
    status: str = "saved"
    sha256: str | None = None


class Execution(Foreign):
    """What a `result.json` says of an attempt. The original writes "pending" for every task."""

    status: str = "completed"
    started_at: AwareDatetime | None = None
    archive: _Saved = _Saved()

    @classmethod
    def beside(cls, archive: Path) -> "Execution":
        path = archive.with_name(RESULT)
        return cls.read(path) if path.exists() else cls()

    @property
    def is_started(self) -> bool:
        return self.status != "pending"

    @property
    def is_finished(self) -> bool:
        return self.is_started and self.status != "running"

    def require_archive(self, path: Path) -> None:
        """Only the archive that a finished attempt saved may be scored."""
        if not self.is_finished:
            raise InputError(f"{path}: its attempt is still {self.status}.")
        if self.archive.status != "saved":
            raise InputError(f"{path}: was not saved, by its {RESULT}.")
        if self.archive.sha256 is not None:
            require_hash(file_sha256(path), self.archive.sha256, path)


def is_in_run(file: Path) -> bool:
    return file.absolute().parts[-5:-2:2] == ("blocks", "samples")


def is_final_archive(file: Path) -> bool:
    return file.name == FINAL_ARCHIVE and is_in_run(file)
