"""The pipes between a process and a worker that it has forked."""

from __future__ import annotations

import io
import os
import pickle
from collections.abc import Mapping
from typing import Any

_NUMBER_BYTES = 8


class _SharingPickler(pickle.Pickler):
    inherited: Mapping[int, object]

    def persistent_id(self, obj: object) -> int | None:
        return id(obj) if id(obj) in self.inherited else None


class _SharingUnpickler(pickle.Unpickler):
    inherited: Mapping[int, object]

    def persistent_load(self, pid: int) -> object:
        return self.inherited[pid]


class Channel:
    """One side of a pair of pipes, which carries pickles.

    `inherited` has objects from before the fork, by their `id`. Both sides have them, so only that number is sent.
    """

    def __init__(self, incoming: int, outgoing: int, inherited: Mapping[int, object]) -> None:
        self.incoming, self._outgoing, self._inherited = incoming, outgoing, inherited

    def send(self, message: object) -> None:
        data = io.BytesIO()
        if self._inherited:
            pickler = _SharingPickler(data, pickle.HIGHEST_PROTOCOL)
            pickler.inherited = self._inherited
            pickler.dump(message)
        else:  # which spares a call for each object
            pickle.dump(message, data, pickle.HIGHEST_PROTOCOL)
        for rest in (memoryview(data.tell().to_bytes(_NUMBER_BYTES)), data.getbuffer()):
            while rest:
                rest = rest[os.write(self._outgoing, rest) :]

    def receive(self) -> Any:
        size = int.from_bytes(self._read(_NUMBER_BYTES).read())
        unpickler = _SharingUnpickler(self._read(size))
        unpickler.inherited = self._inherited
        return unpickler.load()

    def _read(self, size: int) -> io.BytesIO:
        data = io.BytesIO()
        while data.tell() < size:
            if not (piece := os.read(self.incoming, min(size - data.tell(), 1 << 16))):
                raise EOFError
            data.write(piece)
        data.seek(0)
        return data

    def close(self) -> None:
        os.close(self.incoming)
        os.close(self._outgoing)
