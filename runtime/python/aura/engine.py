"""The engine in this process."""

import os
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import command
from ._native import Service
from .decision import AuraError, Unavailable
from .guard import Guard
from .values import decode

File = str | os.PathLike[str]

_files: "weakref.WeakKeyDictionary[Engine, str]" = weakref.WeakKeyDictionary()
"""The SQLite file of each open engine that has one."""
_inherited_files: set[str] = set()
os.register_at_fork(after_in_child=lambda: _inherited_files.update(_files.values()))


class Engine(Guard):
    """Decides as `aura serve` does, whose options these are. Times are in seconds.

    `contract` is a built contract, or a `.aura` policy, which the `aura` command checks and builds first.
    """

    def __init__(
        self,
        contract: File,
        *,
        store: File | None = None,
        probes: File | None = None,
        trust: Sequence[File] = (),
        hold: int | None = None,
        deadline: int | None = None,
        approval_ttl: int | None = None,
        retain: str | None = None,
        local_files: bool = True,
        accept_dropped_nodes: bool = False,
        accept_pruned_history: bool = False,
    ) -> None:
        super().__init__()
        # SQLite would take the parent's locks for the child's, and the parent could then delete the child's writes.
        if (file := _file(store)) in _inherited_files:
            raise AuraError("this store was open when the process forked: make engines only after a fork, or spawn")
        settings = [("store", store), ("probes", probes), ("hold", hold), ("deadline", deadline), ("retain", retain)]
        settings += [("approval-ttl", approval_ttl), *(("trust", key) for key in trust)]
        flags = {
            "local-files": local_files,
            "accept-dropped-nodes": accept_dropped_nodes,
            "accept-pruned-history": accept_pruned_history,
        }
        options = [f"--{name}={value}" for name, value in settings if value is not None]
        options += [f"--{name}" for name, is_set in flags.items() if is_set]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(contract)
            if path.suffix.lower() == ".aura":
                path = Path(folder, path.name).with_suffix(".wasm")
                command.output("build", "-o", path, "--", contract)
            try:
                self._service: Service | None = Service([*options, "--", os.fspath(path)])
            except RuntimeError as error:
                raise AuraError(*error.args) from None
        self._process = os.getpid()
        if file is not None:
            _files[self] = file

    def close(self) -> None:
        """Lets go of the store. Whatever follows is denied."""
        self._service = None
        _files.pop(self, None)

    def _ask(self, request: Callable[[Service], str | None]) -> Any:
        if (service := self._service) is None:
            raise Unavailable("the engine is closed")
        if os.getpid() != self._process:
            raise Unavailable("an engine does not survive a fork: make one in each process")
        try:
            return decode(request(service) or "null")
        except (RuntimeError, UnicodeError, ArithmeticError) as error:
            raise Unavailable(str(error)) from None

    def _submit(self, event: str, idempotency_key: str | None) -> Mapping[str, Any]:
        return dict(self._ask(lambda service: service.submit(event, idempotency_key)))

    def _nodes(self) -> Mapping[str, Any]:
        return dict(self._ask(Service.nodes))

    def _steps(self, session: str) -> Mapping[str, Any]:
        return dict(self._ask(lambda service: service.steps(session)))

    def _answer(self, approval: str, grant: bool, by: str) -> None:
        self._ask(lambda service: service.answer(approval, grant, by))


def _file(store: File | None) -> str | None:
    """What tells one SQLite store from another. The default one is the empty string."""
    address = os.fspath(store or os.environ.get("AURA_STORE", ""))
    if address == "memory" or "://" in address:
        return None
    return address and os.path.realpath(address)
