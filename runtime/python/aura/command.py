"""The `aura` command, which has the compiler. The package has only the runtime."""

import os
import shutil
import subprocess

from .decision import AuraError


def run(*args: str | os.PathLike[str], input: str = "") -> subprocess.CompletedProcess[str]:
    """Runs the binary that `AURA_BIN` names, or else `aura` on the `PATH`."""
    binary = shutil.which(os.environ.get("AURA_BIN") or "aura")
    if binary is None:
        raise AuraError("this needs the `aura` command: put it on the PATH, or name it in AURA_BIN")
    environment = {name: value for name, value in os.environ.items() if name not in ("AURA_TOKEN", "AURA_ADMIN_TOKEN")}
    return subprocess.run(
        [binary, *args], input=input, capture_output=True, encoding="utf-8", env=environment, check=False
    )


def output(*args: str | os.PathLike[str], input: str = "") -> str:
    """What the command prints. Unless it passes, that is the text of an `AuraError`."""
    finished = run(*args, input=input)
    if finished.returncode != 0:
        raise AuraError(f"`aura {args[0]}` failed:\n{finished.stdout}{finished.stderr}".rstrip())
    return finished.stdout
