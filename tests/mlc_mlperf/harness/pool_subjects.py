"""What the pool's tests ask workers to hold."""

import os
import signal
import time
from pathlib import Path

from mlc_mlperf.errors import MlperfError


class Subject:
    def __init__(self, refuse=False):
        if refuse:
            raise MlperfError("no such model", hint="name another")
        self.offset = self.additions = 0

    def set_offset(self, offset):
        self.offset = offset

    def add(self, number):
        time.sleep(0.01)
        self.additions += 1
        return number + self.offset

    def count_additions(self):
        return self.additions

    def die_once(self, marker):
        if not Path(marker).exists():
            Path(marker).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return self.offset

    def die(self, _):
        os.kill(os.getpid(), signal.SIGKILL)

    def divide(self, number):
        return 1 / number

    def gpu(self):
        return os.environ["CUDA_VISIBLE_DEVICES"]

    def consult(self, number, callback):
        return callback(number) + callback(number + 1)

    def hang(self, marker):
        Path(marker).write_text(f"{os.getpid()}\n")
        time.sleep(600)
