"""Packs the extension module that cargo has built as a wheel: `pack.py BUILD_FOLDER OUTPUT_FOLDER`.

`maturin build` would select other features than the workspace does, and so compile the dependencies again.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]


def pack(built: Path, output: Path) -> None:
    library = built / ("libaura_python.dylib" if sys.platform == "darwin" else "libaura_python.so")
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(PACKAGE / "aura", Path(folder, "aura"), ignore=shutil.ignore_patterns("__pycache__", "*.so"))
        subprocess.run(["strip", "-x", "-o", Path(folder, "aura/_native.abi3.so"), library], check=True)
        describe = [str(Path(sys.executable).with_name("maturin")), "pep517", "write-dist-info", "--locked"]
        subprocess.run([*describe, "-i", sys.executable, "--metadata-directory", folder], cwd=PACKAGE, check=True)
        subprocess.run([sys.executable, "-m", "wheel", "pack", folder, "--dest-dir", output], check=True)


if __name__ == "__main__":
    pack(Path(sys.argv[1]), Path(sys.argv[2]))
