"""Drives the client without LoadGen, and keeps what it passes on."""

import threading
from contextlib import contextmanager

from mlc_mlperf.api import Decoding, Prompt
from mlc_mlperf.endpoint.address import parse_addresses
from mlc_mlperf.endpoint.client import Client, ClientOptions
from mlc_mlperf.endpoint.messages import Credentials, ResolvedServer, SenderConfig
from mlc_mlperf.endpoint.request_format import CHAT, COMPLETIONS, RequestFormat

PATIENCE = 120
PROMPT = Prompt("The bridge opened on Monday after a year of repairs")


class Recorder:
    def __init__(self):
        self.first_tokens, self.answers, self.error = {}, [], None
        self._changed = threading.Condition()
        self._sent = 0

    def send(self, count=1, prompt=PROMPT):
        request = RequestFormat("stand-in", CHAT if prompt.messages else COMPLETIONS).request(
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
            self.first_tokens |= tokens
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
    config = SenderConfig(
        [ResolvedServer(address, address.host) for address in addresses], Credentials()
    )
    recorder.client = Client(config, ClientOptions(**{"processes": 1} | tuning), recorder)
    try:
        yield recorder
    finally:
        recorder.load = recorder.client.close()
