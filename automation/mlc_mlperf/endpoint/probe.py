"""Four or five short requests that show what a server can do, before the clock starts."""

from __future__ import annotations

from dataclasses import dataclass, replace

from mlc_mlperf.api import Decoding, Prompt, Tokenizer
from mlc_mlperf.endpoint.asking import Asker, Refused
from mlc_mlperf.endpoint.dialects import Fields
from mlc_mlperf.endpoint.identity import Identity
from mlc_mlperf.endpoint.messages import Answer
from mlc_mlperf.endpoint.request_form import RequestForm

PROBE_TOKENS = 2
_SHORT = "Once"
# Long enough to fill a block of any engine's prefix cache, which holds up to 64 tokens.
_PROSE = (
    "The ferry left the harbour an hour late on Tuesday, because fog had settled over the estuary "
    "during the night. Most of the passengers waited in the cafe, where the owner said that she "
    "had not been so busy since the summer. A spokesman for the company apologised for the delay, "
    "and promised that the evening crossing would leave on time if the weather allowed it. He said"
)
# Different tokenizers cut this into different numbers of tokens.
_TELLING = "Kvitsøya 3141592 naïveté Ωμέγα 東京都 \t\tgetHTTPResponse();; Здравствуйте and"


@dataclass(frozen=True)
class Findings:
    form: RequestForm
    counts_tokens: bool
    same_tokenizer: bool  # as ours; without that, no id means anything to the other side
    added_tokens: int  # to a prompt of text, as by a chat template
    token_ratio: float  # the server's tokens in plain prose, for each of ours
    our_tokens_per_character: float  # in that prose
    reports_reuse: bool
    reuses_prefixes: bool


def probe(asker: Asker, identity: Identity, tokenizer: Tokenizer, decoding: Decoding) -> Findings:
    brief = replace(
        decoding,
        min_new_tokens=min(decoding.min_new_tokens, PROBE_TOKENS),
        max_new_tokens=PROBE_TOKENS,
    )

    def ask(form: RequestForm, text: str) -> Answer:
        return asker.generate(form.request(Prompt(text, tokenizer.encode(text)), brief))

    form, short = _accepted_form(asker, identity, brief)
    texts = (_SHORT, _PROSE, _TELLING)
    answers = [short, ask(form, _PROSE), ask(form, _TELLING)]
    ours = [len(tokenizer.encode(text)) for text in texts]
    theirs = [answer.prompt_tokens or 0 for answer in answers]
    counts = all(theirs) and any(answer.completion_tokens for answer in answers)
    same = counts and len({their - our for their, our in zip(theirs, ours, strict=True)}) == 1
    if not (same and any(answer.ids for answer in answers)):
        form = replace(form, extras={n: f for n, f in form.extras.items() if n != "ids-out"})

    # The prose goes again: as ids, if the server takes them, and to see whether it was cached.
    again = None
    if same and identity.dialect.ids_in:
        try:
            again = ask(replace(form, ids_in=True), _PROSE)
            form = replace(form, ids_in=again.prompt_tokens == ours[1])
        except Refused:
            pass
    again = again or ask(form, _PROSE)
    return Findings(
        replace(form, extras=_with_settings(form, identity, decoding)),
        counts_tokens=counts,
        same_tokenizer=same,
        added_tokens=theirs[0] - ours[0] if same and not form.ids_in else 0,
        token_ratio=max(0.0, (theirs[1] - theirs[0]) / (ours[1] - ours[0])) if counts else 0.0,
        our_tokens_per_character=ours[1] / len(_PROSE),
        reports_reuse=again.cached_tokens is not None,
        reuses_prefixes=bool(again.cached_tokens),
    )


def _wanted(identity: Identity, decoding: Decoding) -> dict[str, Fields]:
    """The fields that this dialect has for these settings, the most needed first."""
    dialect = identity.dialect
    beams = dialect.beams(decoding.beams) if decoding.beams > 1 else None
    least = decoding.min_new_tokens if not beams or dialect.min_length_with_beams else 0
    samples = decoding.temperature > 0
    wanted = {
        "beams": beams,
        "usage": None if beams else {"stream_options": {"include_usage": True}},
        "min-tokens": dialect.min_length(least) if least else None,
        "top_k": dialect.top_k(decoding.top_k) if samples and decoding.top_k else None,
        "ids-out": dialect.ids_out,
    }
    return {name: fields for name, fields in wanted.items() if fields}


def _accepted_form(asker: Asker, identity: Identity, brief: Decoding) -> tuple[RequestForm, Answer]:
    """Try every field at once. If the server refuses that, add them one at a time."""

    def attempt(extras: dict[str, Fields]) -> tuple[RequestForm, Answer]:
        form = RequestForm(identity.model, streamed="beams" not in extras, extras=extras)
        return form, asker.generate(form.request(Prompt(_SHORT), brief))

    wanted = _wanted(identity, brief)
    try:
        return attempt(wanted)
    except Refused:
        accepted = attempt({})
    if "beams" in wanted:
        try:
            accepted = attempt({"beams": wanted.pop("beams")})
        except Refused:
            wanted = _wanted(identity, replace(brief, beams=1))
    for name, fields in wanted.items():
        try:
            accepted = attempt(accepted[0].extras | {name: fields})
        except Refused:
            continue
    return accepted


def _with_settings(form: RequestForm, identity: Identity, decoding: Decoding) -> dict[str, Fields]:
    """The accepted fields, with the test's own values in place of the probe's."""
    if "beams" not in form.extras:
        decoding = replace(decoding, beams=1)
    return {n: fields for n, fields in _wanted(identity, decoding).items() if n in form.extras}
