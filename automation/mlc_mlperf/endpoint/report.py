"""Writes what a result says about the server, and about the client that measured it."""

from __future__ import annotations

from dataclasses import replace

from mlc_mlperf.api import Decoding, Report
from mlc_mlperf.endpoint.answer_checks import AnswerChecker
from mlc_mlperf.endpoint.identity import ServerIdentity
from mlc_mlperf.endpoint.limits import ClientLoad
from mlc_mlperf.endpoint.probe import Capabilities
from mlc_mlperf.endpoint.request_format import CHAT, TRANSCRIPTIONS


def features(capabilities: Capabilities, decoding: Decoding) -> set[str]:
    """Return the features, by their names in a plug-in's facts, that this server provides."""
    extras = capabilities.form.extras
    found = {"beams", "min-tokens", "sampling", "ids-out"} & set(extras)
    found |= {"chat"} if capabilities.form.route == CHAT else set()
    found |= {"pictures"} if capabilities.takes_pictures else set()
    if capabilities.form.ids_in:
        found.add("ids-in")
    if not decoding.min_new_tokens:
        found.add("min-tokens")
    if not decoding.temperature:
        found.add("sampling")
    return found


def summary(identity: ServerIdentity, capabilities: Capabilities) -> str:
    """Describe the server in one line."""
    form = capabilities.form
    takes = {CHAT: "chat", TRANSCRIPTIONS: "speech"}.get(form.route, "text")
    takes = "token ids" if form.ids_in else takes
    gives = "token ids" if "ids-out" in form.extras else "text"
    return f"{identity.engine} serves `{identity.model}`; it takes {takes} and returns {gives}"


def defects(capabilities: Capabilities) -> list[str]:
    """List the faults for which a server is refused outside a trial."""
    found = []
    if not capabilities.counts_tokens and capabilities.form.route != TRANSCRIPTIONS:
        found.append(
            "the server does not count tokens (`usage`), so they are counted from its text"
        )
    if capabilities.added_tokens > 1:  # one added token is just the beginning-of-text token
        found.append(
            f"the server adds {capabilities.added_tokens} tokens of its own to each prompt"
        )
    return found


def warnings(identity: ServerIdentity, capabilities: Capabilities) -> list[str]:
    """List the faults that allow a measurement but make its result unofficial."""
    found = []
    if capabilities.other_tokenizer:
        found.append("the server's tokenizer differs from the benchmark model's")
    if capabilities.reuses_prefixes:
        found.append(
            "the server has prefix reuse on, which MLPerf's rules forbid "
            f"({identity.dialect.reuse_off})"
        )
    return found


def build(
    identity: ServerIdentity, checker: AnswerChecker, load: ClientLoad, timed: bool
) -> Report:
    """Build the report. Notes on timing are left out unless the test is `timed`."""
    answers, capabilities = checker.answers, checker.capabilities
    capabilities = replace(
        capabilities, reuses_prefixes=capabilities.reuses_prefixes or checker.with_reuse > 0
    )
    unofficial = defects(capabilities) + warnings(identity, capabilities)
    if checker.too_short and "min-tokens" in capabilities.form.extras:
        unofficial.append("the server ignores the minimum length of an answer")
    if checker.too_long:
        unofficial.append("the server generated more tokens than `max_tokens` allows")
    reuse = "none" if capabilities.reports_reuse else "not checked"
    reuse = "found" if capabilities.reuses_prefixes else reuse
    notes = []
    if checker.without_ids and not checker.text_suffices:
        notes.append("the answers' token ids were made by encoding the server's text again")
    if checker.miscounted and not capabilities.other_tokenizer:
        notes.append(
            f"the text of {checker.miscounted:,} of {answers:,} answers cannot be encoded in as "
            "many tokens as the server counted, which fails TEST06; use an engine that returns ids"
        )
    if reuse == "not checked":
        notes.append("prefix reuse was not checked, because the server does not report it")
    if capabilities.form.route == CHAT:
        notes.append("on the chat route, a prompt that the server shortened may go unnoticed")
    if timed and checker.buffered > answers / 2:
        notes.append(
            f"{checker.buffered:,} of {answers:,} answers came all at once, so first-token and "
            "per-token times are not the engine's; a proxy may be buffering the streams"
        )
    if checker.empty:
        notes.append(f"{checker.empty:,} of {answers:,} answers were empty")
    if timed and checker.with_reuse:
        notes.append(
            f"{checker.reused_tokens:,} prompt tokens, in {checker.with_reuse:,} of {answers:,} "
            "requests, came from the server's prefix cache"
        )
    if timed and load.resent:
        notes.append(
            f"{load.resent:,} requests were sent again because their connections closed before "
            "any reply; their latencies include the failed attempts"
        )
    facts = {
        "framework": identity.engine if identity.version else "",  # for the system's description
        "engine": identity.dialect.name,
        "engine_version": identity.version,
        "served_model": identity.model,
        "ids_in": capabilities.form.ids_in,
        "ids_reencoded": checker.without_ids > 0 and not checker.text_suffices,
        "prefix_reuse": reuse,
    }
    timing = {
        "answers_per_server": load.answers_per_server,
        "most_open_streams": load.most_streams,
        "requests_resent": load.resent,
        "client_processes": load.processes,
        "client_busy_share": round(load.busy_share, 3),
        "client_lag_ms": round(load.lag_seconds * 1e3, 2),
    }
    if timed:
        return Report(notes + load.bottlenecks(), unofficial, facts | timing)
    return Report(notes, unofficial, facts)
