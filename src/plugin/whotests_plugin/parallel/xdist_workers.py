"""pytest-xdist: each worker reports and records as a lone process does, and the controller passes it on."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest
from whotests_core.channel import Channel, encode
from whotests_core.unpatched import os

from ..launch import WORKER_VARIABLE, Launch

if TYPE_CHECKING:
    from ..protocol import Event


class Controller:
    def __init__(self, launch: Launch, channel: Channel[Event]) -> None:
        self._request = launch.request
        self._channel = channel
        os.environ[WORKER_VARIABLE] = encode({"root": launch.project.root, "record": launch.record})

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        connection = node.gateway.newchannel()
        connection.setcallback(self._channel.send_text)
        node.workerinput["whotests"] = (connection, encode(self._request))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error:
            self._channel.send({"event": "workerLost", "worker": node.gateway.id})


class WorkerSender:
    def __init__(self, connection: Any, worker: str) -> None:
        self._connection = connection
        self._worker = worker
        self._owner = os.getpid()

    def send(self, message: Event) -> None:
        if os.getpid() == self._owner:
            self._connection.send(encode({**message, "worker": self._worker}))

    # Nothing is held back, because a worker may wait long for its next test.
    hold = send
