"""The backend that measures OpenAI-compatible servers.

Its options are `api_server` (or `urls`, for servers that mlcrun has started), `served_model`,
`dialect`, `ca_file`, `client_cert`, `client_processes`, `max_concurrency` and `stall_timeout`. The
key is the secret `api_key`, or else MLC_API_KEY.
"""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from mlc_mlperf import api
from mlc_mlperf.api import Decoding, MlperfError, Prompt, Workload
from mlc_mlperf.endpoint import verdict
from mlc_mlperf.endpoint.address import parse_addresses
from mlc_mlperf.endpoint.asking import Asker
from mlc_mlperf.endpoint.auditing import Auditor, least_prompt_tokens
from mlc_mlperf.endpoint.client import STALL_SECONDS, Client, Tuning
from mlc_mlperf.endpoint.identity import Identity, identify
from mlc_mlperf.endpoint.messages import Access, Answer, Request, Server, Setup
from mlc_mlperf.endpoint.probe import Findings, probe
from mlc_mlperf.endpoint.reencoding import Reencoder
from mlc_mlperf.endpoint.request_form import CHAT

_FIRST_CONCURRENCY = 4  # for each server; calibration raises it while answers come quickly


def version() -> str:
    """The engine's own version is in the report, since only the server knows it."""
    return "openai-v1"


def connect(workload: Workload, decoding: Decoding) -> Endpoint:
    return Endpoint(workload, decoding)


class Endpoint:
    """An `api.Connection`, and the `Listener` of its client."""

    def __init__(self, workload: Workload, decoding: Decoding) -> None:
        options = workload.options
        self._tuning = Tuning(
            options.get("client_processes", 0),
            options.get("max_concurrency", 0),
            options.get("stall_timeout", STALL_SECONDS),
        )
        key = (workload.secret("api_key") or os.environ.get("MLC_API_KEY", "")).strip()
        access = Access(key, options.get("ca_file", ""), options.get("client_cert", ""))
        addresses = parse_addresses(options.get("urls") or options.get("api_server", ""))
        askers = [Asker(address, access, self._tuning.stall_seconds) for address in addresses]
        self._workload = workload
        self._identity, self._findings = self._probe_all(askers, workload, decoding)
        self._announce(workload.trial)

        keep_alive = self._identity.dialect.keep_alive
        self._setup = Setup([Server(each.address, each.ip, keep_alive) for each in askers], access)
        self._wants_text = workload.task_code.response == "text"
        self._auditor = Auditor(self._findings, decoding, self._wants_text)
        self._timed = workload.phase == "performance"
        if not self._wants_text:
            self._reencoder = Reencoder(api.open_tokenizer(workload), api.end_tokens(workload))
        self._requests: dict[int, Request] = {}
        self._least_prompts: dict[int, int] = {}
        self._samples: dict[int, int] = {}  # by key, while it is unanswered
        self.features = verdict.features(self._findings, decoding)
        self.concurrency = self._tuning.max_concurrency or _FIRST_CONCURRENCY * len(askers)

    def start(self, listener: api.Listener) -> None:
        self._listener = listener
        self._client = Client(self._setup, self._tuning, self)

    def load(self, prompts: dict[int, Prompt], decoding: Decoding) -> None:
        form = self._findings.form
        self._auditor.decoding = decoding
        self._requests = {}
        for index, prompt in prompts.items():
            if prompt.messages and form.route != CHAT:
                raise MlperfError(
                    f"{self._workload.task} gives chat messages, but does not ask for `chat`",
                    hint="add it to the `features` in the benchmark's meta.yaml",
                )
            if len(prompt.ids) and not (prompt.text or form.ids_in):
                prompt = replace(prompt, text=api.open_tokenizer(self._workload).decode(prompt.ids))
            self._requests[index] = form.request(prompt, decoding)
            self._least_prompts[index] = least_prompt_tokens(self._findings, prompt)

    def warm_up(self) -> None:
        """The probe has made the first calls. A loaded prompt would stay in a prefix cache."""

    def submit(self, keys: list[int], indices: list[int]) -> None:
        self._samples.update(zip(keys, indices, strict=True))
        self._client.send(zip(keys, map(self._requests.__getitem__, indices), strict=True))

    def close(self) -> api.Report:
        return verdict.report(self._identity, self._auditor, self._client.close(), self._timed)

    def first(self, tokens: dict[int, int | str]) -> None:
        self._listener.first_tokens({key: self._first_id(token) for key, token in tokens.items()})

    def answered(self, answers: list[Answer]) -> None:
        self._listener.finished({answer.key: self._checked(answer) for answer in answers})

    def fail(self, error: MlperfError) -> None:
        self._listener.failed(error)

    def _first_id(self, token: int | str) -> int | None:
        if isinstance(token, int):
            return token
        return None if self._wants_text else self._reencoder.first(token)

    def _checked(self, answer: Answer) -> api.Answer:
        index = self._samples.pop(answer.key)
        count = self._auditor.check(answer, index, self._least_prompts[index])
        if answer.ids:
            return api.Answer(answer.ids)
        if self._wants_text:
            return api.Answer(None, "".join(answer.pieces), count or 0)
        ids = self._reencoder.ids(answer.pieces, count, answer.finish_reason != "length")
        return api.Answer(ids, None, count or 0)

    def _probe_all(
        self, askers: list[Asker], workload: Workload, decoding: Decoding
    ) -> tuple[Identity, Findings]:
        def examine(asker: Asker) -> tuple[Identity, Findings]:
            named = (workload.options.get(name, "") for name in ("served_model", "dialect"))
            identity = identify(asker, *named)
            return identity, probe(asker, identity, workload, decoding)

        with ThreadPoolExecutor(len(askers)) as threads:
            found = list(threads.map(examine, askers))
        identity, findings = found[0]
        if any(
            (each.form, each.other_tokenizer) != (findings.form, findings.other_tokenizer)
            for _, each in found
        ):
            raise MlperfError(
                "the servers in `--api_server` are not alike",
                details=[
                    f"{asker.address}: {verdict.introduction(*pair)}"
                    for asker, pair in zip(askers, found, strict=True)
                ],
                hint="run one engine and one model, under one name, on all of them",
            )
        return identity, replace(
            findings,
            reports_reuse=all(each.reports_reuse for _, each in found),
            reuses_prefixes=any(each.reuses_prefixes for _, each in found),
        )

    def _announce(self, trial: bool) -> None:
        defects = verdict.defects(self._findings)
        if defects and not trial:
            raise MlperfError(
                "this server cannot run the benchmark as its rules ask",
                details=defects,
                hint="use another engine, or add `_trial` to measure it as it is",
            )
        warnings = verdict.warnings(self._identity, self._findings)
        for line in [verdict.introduction(self._identity, self._findings), *defects, *warnings]:
            api.note(line)
