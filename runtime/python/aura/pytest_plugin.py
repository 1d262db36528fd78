"""The pytest plugin: the fixture `aura_engine`, and under `--aura` a test for each policy and each of its traces."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from . import command
from .engine import Engine, File

_POLICY_LINE = re.compile(rb"^(\xef\xbb\xbf)?\s*policy\s", re.MULTILINE)


def pytest_addoption(parser: pytest.Parser) -> None:
    summary = "check each .aura policy with --strict, and replay the traces beside it"
    parser.addoption("--aura", action="store_true", help=summary)
    parser.addini("aura", summary, type="bool", default=False)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix.lower() != ".aura":
        return None
    is_wanted = parent.config.getoption("aura") or parent.config.getini("aura") or parent.session.isinitpath(file_path)
    # A file without a `policy` line is only ever imported.
    is_policy = is_wanted and _POLICY_LINE.search(file_path.read_bytes())
    return _Policy.from_parent(parent, path=file_path) if is_policy else None


class _Policy(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield _Command.from_parent(self, name="check", args=("check", "--strict", self.path))
        for trace in sorted([*self.path.parent.glob("*.jsonl"), *self.path.parent.glob("tests/*.jsonl")]):
            if trace.name.startswith(f"{self.path.stem}."):
                name = str(trace.relative_to(self.path.parent))
                yield _Command.from_parent(self, name=name, args=("replay", self.path, trace))


class _Command(pytest.Item):
    def __init__(self, *, args: tuple[File, ...], **options: Any) -> None:
        super().__init__(**options)
        self._args = args

    def runtest(self) -> None:
        finished = command.run(*self._args)
        if finished.returncode != 0:
            pytest.fail(finished.stdout + finished.stderr, pytrace=False)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> str:
        return str(excinfo.value)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, f"{self.path.name}: {self.name}"


@pytest.fixture(scope="session")
def _aura_contracts() -> dict[Path, Path]:
    return {}


@pytest.fixture
def aura_engine(
    _aura_contracts: dict[Path, Path], tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Callable[..., Engine]]:
    """`aura_engine(policy, **options)` is an `aura.Engine` on a fresh memory store. Each policy is built once."""

    def engine(policy: File, **options: Any) -> Engine:
        path = Path(policy).resolve()
        if path.suffix.lower() == ".aura" and path not in _aura_contracts:
            contract = tmp_path_factory.mktemp("aura") / "contract.wasm"
            command.output("build", "-o", contract, path)
            _aura_contracts[path] = contract
        return engines.enter_context(Engine(_aura_contracts.get(path, path), **{"store": "memory", **options}))

    with ExitStack() as engines:
        yield engine
