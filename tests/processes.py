import os
import subprocess
import sys


def run_python(*arguments, cwd=None, **environment):
    """Run a fresh interpreter, and fail with its output if it fails."""
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result
