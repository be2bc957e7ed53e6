"""Find the files of the object in a folder. Nothing that looks like a part is left out."""

from pathlib import Path

from assembly_suite.errors import InputError
from assemblyworld.files.hub import INDEX
from assemblyworld.files.meshes import FORMATS, is_readable, is_scene, shape_name

MANIFEST = "assembly.json"
DOCUMENTS = (".json", ".yaml", ".yml")


def is_manifest(path: Path) -> bool:
    return path.stem.lower() == "assembly" and path.suffix.lower() in DOCUMENTS


def source_files(folder: Path) -> list[Path]:
    """The folder's description, or else its files of meshes."""
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    manifests = list(filter(is_manifest, entries))
    if len(manifests) > 1:
        raise InputError(f"has {manifests[0].name} and {manifests[1].name}. Give one of them.")
    if manifests:
        return manifests
    for subfolder in filter(Path.is_dir, entries):
        _refuse_parts_below(subfolder)
    files = _without_originals([e for e in entries if not e.is_dir() and shape_name(e)])
    for file in files:
        if not is_readable(file):
            raise InputError(
                f"has {file.name}, in a format that we do not read. Export it as {FORMATS}, "
                "unpacked, or move it away if it is not a part."
            )
    if not files:
        raise InputError(f"has no {MANIFEST}, and no {FORMATS} files. Put one in for each part.")
    return files


def _without_originals(files: list[Path]) -> list[Path]:
    """A file is passed over if one of its name in a plainer format was converted from it."""
    ranks = {file: 2 if not is_readable(file) else int(is_scene(file)) for file in files}
    best: dict[str, int] = {}
    for file, rank in ranks.items():
        best[_key(file)] = min(rank, best.get(_key(file), rank))
    return [file for file, rank in ranks.items() if rank == best[_key(file)]]


def _key(file: Path) -> str:
    return str(shape_name(file)).casefold()


def _refuse_parts_below(subfolder: Path) -> None:
    if (subfolder / INDEX).exists():  # a package, such as one made from these very parts
        return
    for file in subfolder.rglob("*"):
        names = file.relative_to(subfolder.parent).parts
        if shape_name(file) and not any(name.startswith(".") for name in names):
            raise InputError(
                f"has {'/'.join(names)} in a subfolder, which is not read. Put the parts side by "
                f"side, as {FORMATS}; list them in an {MANIFEST}; or move the subfolder away."
            )
