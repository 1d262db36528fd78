"""The client of `aura serve`."""

import http.client
import io
import os
import socket
import ssl
import time
import uuid
from collections.abc import Mapping
from typing import Any, cast
from urllib.parse import quote, urlencode, urlsplit

from .decision import AuraError, Unavailable
from .guard import Guard
from .values import decode, encode

_MAX_IDLE_CONNECTIONS = 32
_MAX_ANSWER_BYTES = 256 << 20


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: str, timeout: float) -> None:
        super().__init__("localhost", timeout=timeout)
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self._path)


class _Answer(io.RawIOBase):
    """What a socket gives until a deadline. Its own timeout would start afresh with each read."""

    def __init__(self, sock: socket.socket, deadline: float) -> None:
        self._sock, self._raw, self._deadline = sock, sock.makefile("rb", buffering=0), deadline

    def makefile(self, _: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError("timed out")
        self._sock.settimeout(left)
        return self._raw.readinto(buffer)

    def close(self) -> None:
        self._raw.close()
        super().close()


class Client(Guard):
    """Asks a sidecar at `http://…`, `https://…` or `unix:PATH`. It follows no redirect and uses no proxy.

    `token` defaults to `AURA_TOKEN`. `admin_token` answers approvals and has no default, since the process of an agent
    should not come by it unasked. `timeout` has to outlast the sidecar's `--hold` and its slowest probe.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        admin_token: str | None = None,
        timeout: float = 120,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        super().__init__()
        self._url = urlsplit(url)
        if not (self._url.hostname if self._url.scheme in ("http", "https") else self._url.scheme == "unix"):
            raise AuraError("the sidecar's address must start with `http://`, `https://` or `unix:`")
        self._token = (token or os.environ.get("AURA_TOKEN", "")).strip()
        self._admin_token = (admin_token or "").strip()
        if not self._token and not self._admin_token:
            raise AuraError("the sidecar needs a token: pass `token`, or set AURA_TOKEN")
        if not all("!" <= character <= "~" for character in self._token + self._admin_token):
            raise AuraError("a token is visible ASCII, without spaces")
        self._timeout = timeout
        self._tls = tls
        self._idle: list[http.client.HTTPConnection] = []
        self._process = os.getpid()

    def close(self) -> None:
        """Closes the idle connections."""
        with self._lock:
            idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def _submit(self, event: str, idempotency_key: str | None) -> Mapping[str, Any]:
        return self._request("/v1/events", self._token, event, idempotency_key)

    def _nodes(self) -> Mapping[str, Any]:
        return self._request("/v1/nodes", self._token)

    def _steps(self, session: str) -> Mapping[str, Any]:
        return self._request(f"/v1/steps?{urlencode({'session': session})}", self._token)

    def _answer(self, approval: str, grant: bool, by: str) -> None:
        if not self._admin_token:
            raise AuraError("only a client with the approver's `admin_token` can answer an approval")
        path = f"/v1/approvals/{quote(approval, safe='')}/{'approve' if grant else 'refuse'}"
        self._request(path, self._admin_token, encode({"by": by}))

    def _connect(self) -> http.client.HTTPConnection:
        if self._url.scheme == "unix":
            return _UnixConnection(self._url.path, self._timeout)
        if self._url.scheme == "https":
            return http.client.HTTPSConnection(self._url.netloc, timeout=self._timeout, context=self._tls)
        return http.client.HTTPConnection(self._url.netloc, timeout=self._timeout)

    def _request(self, path: str, token: str, body: str | None = None, key: str | None = None) -> Mapping[str, Any]:
        headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Idempotency-Key": key or uuid.uuid4().hex,
        }
        path = path if self._url.scheme == "unix" else self._url.path.rstrip("/") + path
        with self._lock:
            if self._process != os.getpid():
                self._process, self._idle = os.getpid(), []
            idle = self._idle.pop() if self._idle else None
        deadline = time.monotonic() + self._timeout
        try:
            try:
                status, text = self._exchange(idle or self._connect(), path, headers, body, deadline)
            except (ConnectionError, ssl.SSLEOFError):
                # The sidecar closes idle connections. The key makes a second try safe.
                status, text = self._exchange(self._connect(), path, headers, body, deadline)
        except (OSError, http.client.HTTPException) as error:
            raise Unavailable(f"the sidecar cannot be reached: {error}") from error
        try:
            answer = decode(text)
        except (ValueError, ArithmeticError, RecursionError):
            answer = None
        if not isinstance(answer, dict):
            raise Unavailable(f"the answer, of status {status}, is not that of `aura serve`")
        if status != 200:
            raise Unavailable(f"the sidecar answered {status}: {answer.get('error')}")
        return answer

    def _exchange(
        self,
        connection: http.client.HTTPConnection,
        path: str,
        headers: Mapping[str, str],
        body: str | None,
        deadline: float,
    ) -> tuple[int, bytes]:
        def respond(sock: socket.socket, method: str) -> http.client.HTTPResponse:
            return http.client.HTTPResponse(cast(socket.socket, _Answer(sock, deadline)), method=method)

        connection.response_class = cast(Any, respond)
        try:
            if connection.sock:
                connection.sock.settimeout(self._timeout)
            connection.request("GET" if body is None else "POST", path, body and body.encode(), headers)
            response = connection.getresponse()
            text = response.read(_MAX_ANSWER_BYTES)
            if response.length or response.read(1):
                raise http.client.HTTPException("its answer broke off, or is too large")
        except BaseException:
            connection.close()
            raise
        with self._lock:
            if len(self._idle) < _MAX_IDLE_CONNECTIONS:
                self._idle.append(connection)
            else:
                connection.close()
        return response.status, text
