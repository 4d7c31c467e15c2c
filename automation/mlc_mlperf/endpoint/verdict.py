"""What a result says about the server and about the client that measured it."""

from __future__ import annotations

from dataclasses import replace

from mlc_mlperf.api import Decoding, Report
from mlc_mlperf.endpoint.auditing import Auditor
from mlc_mlperf.endpoint.identity import Identity
from mlc_mlperf.endpoint.limits import ClientLoad
from mlc_mlperf.endpoint.probe import Findings
from mlc_mlperf.endpoint.request_form import CHAT, TRANSCRIPTIONS


def features(findings: Findings, decoding: Decoding) -> set[str]:
    extras = findings.form.extras
    found = {"beams", "min-tokens", "sampling", "ids-out"} & set(extras)
    found |= {"chat"} if findings.form.route == CHAT else set()
    found |= {"pictures"} if findings.takes_pictures else set()
    if findings.form.ids_in:
        found.add("ids-in")
    if not decoding.min_new_tokens:
        found.add("min-tokens")
    if not decoding.temperature:
        found.add("sampling")
    return found


def introduction(identity: Identity, findings: Findings) -> str:
    form = findings.form
    takes = {CHAT: "chat", TRANSCRIPTIONS: "speech"}.get(form.route, "text")
    takes = "token ids" if form.ids_in else takes
    gives = "token ids" if "ids-out" in form.extras else "text"
    return f"{identity.engine} serves `{identity.model}`; it takes {takes} and gives {gives}"


def defects(findings: Findings) -> list[str]:
    """What keeps any figure of this server from being the benchmark's."""
    found = []
    if not findings.counts_tokens and findings.form.route != TRANSCRIPTIONS:
        found.append(
            "the server does not count tokens (`usage`), so they are counted from its text"
        )
    if findings.added_tokens > 1:  # one is a token that begins every text
        found.append(f"the server adds {findings.added_tokens} tokens of its own to each prompt")
    return found


def warnings(identity: Identity, findings: Findings) -> list[str]:
    """What makes a result unofficial, but lets it be measured."""
    found = []
    if findings.other_tokenizer:
        found.append("the server's tokenizer is not that of the model asked for")
    if findings.reuses_prefixes:
        found.append(
            "the server has prefix reuse on, which MLPerf's rules forbid "
            f"({identity.dialect.reuse_off})"
        )
    return found


def report(identity: Identity, auditor: Auditor, load: ClientLoad, timed: bool) -> Report:
    """A test that is not `timed` has no figure that the client or a prefix cache could change."""
    answers, findings = auditor.answers, auditor.findings
    findings = replace(findings, reuses_prefixes=findings.reuses_prefixes or auditor.with_reuse > 0)
    unofficial = defects(findings) + warnings(identity, findings)
    if auditor.too_short and "min-tokens" in findings.form.extras:
        unofficial.append("the server ignores the least length of an answer")
    if auditor.too_long:
        unofficial.append("the server gave more tokens than the limit of an answer")
    reuse = "none" if findings.reports_reuse else "not checked"
    reuse = "found" if findings.reuses_prefixes else reuse
    notes = []
    if auditor.without_ids and not auditor.text_suffices:
        notes.append("the answers' token ids were made by encoding the server's text again")
    if reuse == "not checked":
        notes.append("prefix reuse was not checked, because the server does not report it")
    if findings.form.route == CHAT:
        notes.append("on the chat route, a prompt that the server shortened may go unnoticed")
    if timed and auditor.in_one_burst > answers / 2:
        notes.append(
            f"{auditor.in_one_burst:,} of {answers:,} answers came all at once, so first-token and "
            "per-token times are not the engine's; a proxy may be buffering the streams"
        )
    if auditor.empty:
        notes.append(f"{auditor.empty:,} of {answers:,} answers were empty")
    if timed and auditor.with_reuse:
        notes.append(
            f"{auditor.reused_tokens:,} prompt tokens, in {auditor.with_reuse:,} of {answers:,} "
            "requests, came from the server's prefix cache"
        )
    if timed and load.resent:
        notes.append(
            f"{load.resent:,} requests were sent again, with their clocks running, because their "
            "connections closed before any reply"
        )
    facts = {
        "framework": identity.engine if identity.version else "",  # for the system's description
        "engine": identity.dialect.name,
        "engine_version": identity.version,
        "served_model": identity.model,
        "ids_in": findings.form.ids_in,
        "ids_reencoded": auditor.without_ids > 0 and not auditor.text_suffices,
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
