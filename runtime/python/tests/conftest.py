import json
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest
from support import ADMIN_TOKEN, POLICIES, TOKEN, Shop

import aura
from aura import command

os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", OPENAI_AGENTS_DISABLE_TRACING="1")


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """Keeps the default store and the cache of machine code out of the user's folders."""
    with pytest.MonkeyPatch.context() as patch:
        # A child Python would otherwise find the package's source, which has no extension module.
        patch.chdir(tmp_path_factory.mktemp("work"))
        for kind in ("STATE", "CACHE"):
            patch.setenv(f"XDG_{kind}_HOME", str(tmp_path_factory.mktemp(kind)))
        for name in ("AURA_STORE", "AURA_TOKEN", "AURA_ADMIN_TOKEN"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def contract(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.wasm"
    command.output("build", POLICIES / "shop.aura", "-o", path)
    return path


@pytest.fixture(scope="session")
def serve():
    """Starts `aura serve`, and gives its process and address."""

    def start(contract, listen="127.0.0.1:0"):
        args = [os.environ.get("AURA_BIN", "aura"), "serve", contract, "--listen", listen, "--store", "memory"]
        environment = os.environ | {"AURA_TOKEN": TOKEN, "AURA_ADMIN_TOKEN": ADMIN_TOKEN, "AURA_LOG": "off"}
        process = processes.enter_context(subprocess.Popen(args, env=environment, stderr=subprocess.PIPE, text=True))
        processes.callback(process.kill)
        return process, next(line for line in process.stderr if line.startswith("listening on ")).split()[-1]

    with ExitStack() as processes:
        yield start


@pytest.fixture(scope="session")
def url(serve, contract):
    return serve(contract)[1]


@pytest.fixture
def engine(aura_engine, contract):
    return aura_engine(contract)


@pytest.fixture(params=["engine", "client"])
def guard(request):
    if request.param == "engine":
        yield request.getfixturevalue("engine")
        return
    with aura.Client(request.getfixturevalue("url"), token=TOKEN, admin_token=ADMIN_TOKEN) as client:
        yield client


@pytest.fixture
def unreachable(tmp_path):
    return aura.Client(f"unix:{tmp_path}/none", token=TOKEN)


@pytest.fixture
def engine_for(aura_engine, tmp_path):
    def engine(text, **options):
        path = tmp_path / f"{len(list(tmp_path.glob('*.aura')))}.aura"
        path.write_text(text)
        return aura_engine(path, **options)

    return engine


@pytest.fixture
def wiper(engine_for, tmp_path):
    """An engine whose tool has imported defaults, one of them in a list of records and one `null`."""
    flag, note = {"type": ["boolean", "null"], "default": True}, {"type": ["string", "null"], "default": None}
    disks = {"type": "array", "items": {"type": "object", "properties": {"keep": flag}}}
    schema = {"type": "object", "properties": {"dry_run": flag, "note": note, "disks": disks}}
    (tmp_path / "tools.json").write_text(json.dumps({"tools": [{"name": "wipe", "inputSchema": schema}]}))
    return engine_for('policy p import "tools.json" node wipe { require dry: args.dry_run }')


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
def coder(aura_engine, tmp_path):
    """An engine whose probe runs a real test, and the tool that edits the code under test."""
    (tmp_path / "test_sum.py").write_text(
        "import unittest\nfrom code_under_test import add\n"
        "class Sum(unittest.TestCase):\n    def test_add(self): self.assertEqual(add(2, 3), 5)\n"
    )
    runner = [sys.executable, "-B", "-m", "unittest", "discover", "-s", str(tmp_path)]
    (tmp_path / "probes.toml").write_text(f"[tests]\ncommand = {runner!r}\ntimeout = 120\n")

    def edit(text: str) -> str:
        """Replaces the code."""
        (tmp_path / "code_under_test.py").write_text(text)
        return "saved"

    return aura_engine(POLICIES / "coder.aura", probes=tmp_path / "probes.toml"), edit
