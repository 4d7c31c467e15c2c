"""Drives the client without LoadGen, and keeps what it passes on."""

import threading
from contextlib import contextmanager

from mlc_mlperf.api import Decoding, Prompt
from mlc_mlperf.endpoint.address import parse_addresses
from mlc_mlperf.endpoint.client import Client, Tuning
from mlc_mlperf.endpoint.messages import Access, Server, Setup
from mlc_mlperf.endpoint.request_form import CHAT, COMPLETIONS, RequestForm

PATIENCE = 120
PROMPT = Prompt("The bridge opened on Monday after a year of repairs")


class Recorder:
    def __init__(self):
        self.firsts, self.answers, self.error = {}, [], None
        self._changed = threading.Condition()
        self._sent = 0

    def send(self, count=1, prompt=PROMPT):
        request = RequestForm("stand-in", CHAT if prompt.messages else COMPLETIONS).request(
            prompt, Decoding(0, 64)
        )
        self.client.send((key, request) for key in range(self._sent, self._sent + count))
        self._sent += count

    def wait(self, condition=None):
        """By default, until everything is answered or has failed."""
        condition = condition or (lambda: self.error or len(self.answers) == self._sent)
        with self._changed:
            assert self._changed.wait_for(condition, PATIENCE)

    def first(self, tokens):
        with self._changed:
            self.firsts |= tokens
            self._changed.notify()

    def answered(self, answers):
        with self._changed:
            self.answers += answers
            self._changed.notify()

    def fail(self, error):
        with self._changed:
            self.error = error
            self._changed.notify()


@contextmanager
def recording(*servers, kind=Recorder, **tuning):
    recorder, addresses = kind(), parse_addresses(",".join(server.url for server in servers))
    setup = Setup([Server(address, address.host) for address in addresses], Access())
    recorder.client = Client(setup, Tuning(**{"processes": 1} | tuning), recorder)
    try:
        yield recorder
    finally:
        recorder.load = recorder.client.close()
