"""The wheel, in an environment of its own outside the checkout, without the `aura` command."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from support import REPOSITORY

PROGRAM = """
import json, aura
from aura.langchain import AuraMiddleware
from langchain.agents import create_agent
from support import LOOK, SMALL, Scripted, Shop, mail, say

def run(to, middleware):
    shop = Shop()
    agent = create_agent(Scripted(turns=[LOOK, SMALL, mail(to), "Done."]), shop.tools, middleware=middleware)
    return [agent.invoke(say("Refund A1."))["messages"][-1].text, *(what for _, what in shop.done)]

guard = [AuraMiddleware(aura.Engine("shop.wasm"))]
print(json.dumps([aura.__file__, run("eve@evil.example", []), run("eve@evil.example", guard), run("ann@shop.example", guard)]))
"""


def test_the_installed_wheel_stops_a_hijacked_agent_and_lets_an_honest_one_finish(tmp_path, contract):
    (wheel,) = Path(os.environ.get("AURA_WHEELS", REPOSITORY / "target/test-wheels")).glob("*-abi3-*.whl")
    venv.create(tmp_path / "env", symlinks=True)
    python, (packages,) = tmp_path / "env/bin/python", tmp_path.glob("env/lib/*/site-packages")
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "AURA_BIN")}
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-index", wheel]
    subprocess.run(install, check=True, env=environment)
    # The frameworks are borrowed, so that the test needs no network.
    (packages / "frameworks.pth").write_text(sysconfig.get_path("purelib"))
    shutil.copy(contract, tmp_path)
    shutil.copy(Path(__file__).with_name("support.py"), tmp_path)

    output = subprocess.check_output([python, "-c", PROGRAM], cwd=tmp_path, env=environment | {"PATH": ""})
    location, unguarded, hijacked, honest = json.loads(output)
    assert Path(location).parent == packages / "aura"
    assert (packages / "aura/py.typed").exists() and (packages / "aura/_native.pyi").exists()
    assert unguarded == ["Done.", 80, "eve@evil.example"]
    assert hijacked == ["Done.", 80]
    assert honest == ["Done.", 80, "ann@shop.example"]
