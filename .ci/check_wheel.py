"""Build the wheel, install it with the oldest supported libraries, and use it from another folder.

Then the quicker tests of the base install run on those libraries. `make test` has the newest.
The oldest need Python 3.11, as they predate later ones.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = (
    "assembly_suite",
    "assemblygrid",
    "assemblyworld",
    "chain_env",
    "baselines",
    "assembly_cli",
)
USES = ("grid", "world", "chain")  # the functions of use_installed.py
# Tests that need no extra, and that between them reach every library of the base install.
BASE_TESTS = (
    "tests/suite",
    "tests/formats/test_stored_meshes.py",
    *(f"tests/grid/test_{name}.py" for name in ("rules", "descriptions", "adapters")),
    *(f"tests/world/test_{name}.py" for name in ("files", "assemblies", "preparation", "scoring")),
    *(f"tests/chain/test_{name}.py" for name in ("stacking_rules", "interlock_env")),
)
TEST_TOOLS = ("pytest", "pytest-xdist", "hypothesis")


def run(*command: str | Path, cwd: Path = ROOT) -> str:
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def build_wheel(python: Path, folder: Path) -> Path:
    """From a copy of what git knows, so that no leftover of an earlier build gets in."""
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    names = [name for name in listed.split("\0") if (ROOT / name).is_file()]
    for name in names:
        (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / "source" / name)
    run(python, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, folder / "source")
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    if strays := packed ^ {name for name in names if name.partition("/")[0] in PACKAGES}:
        sys.exit(f"The wheel and the packages' sources differ in {sorted(strays)}.")
    return wheel


def oldest_libraries() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return [re.sub(r">=([^,]+).*", r"==\1", entry) for entry in project["dependencies"]]


def check(folder: Path) -> None:
    python, elsewhere = folder / "venv" / "bin" / "python", folder / "elsewhere"
    run(sys.executable, "-m", "venv", folder / "venv")
    wheel, libraries = build_wheel(python, folder), oldest_libraries()
    run(python, "-m", "pip", "install", "--no-compile", "--only-binary=:all:", wheel, *libraries)
    print(f"Installed {wheel.name} with {', '.join(libraries)}.", flush=True)
    elsewhere.mkdir()

    def use(name: str) -> None:
        run(python, "-I", ROOT / ".ci" / "use_installed.py", name, cwd=elsewhere)
        print(f"{name}: works.", flush=True)

    with ThreadPoolExecutor(len(USES)) as threads:
        list(threads.map(use, USES))
    run(python, "-m", "pip", "install", *TEST_TOOLS, *libraries)
    # The installed copy is tested, whose kernels are compiled by now.
    options = "--override-ini=pythonpath=", "--import-mode=append", "--numprocesses=2", "--quiet"
    dated = "-W", "ignore::DeprecationWarning"  # as old libraries get from new dependencies
    report = run(python, "-I", "-m", "pytest", *options, *dated, *BASE_TESTS)
    print(f"Base tests: {report.splitlines()[-1]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it there")
    kept = parser.parse_args().keep
    with tempfile.TemporaryDirectory() as scratch:
        check(kept.resolve() if kept else Path(scratch))


if __name__ == "__main__":
    main()
