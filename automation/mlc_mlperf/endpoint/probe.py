"""Finds out what a server supports, with a few short requests before the test."""

from __future__ import annotations

import io
import wave
from dataclasses import dataclass, replace

from mlc_mlperf.api import Decoding, Prompt, Tokenizer, Workload, open_tokenizer
from mlc_mlperf.endpoint.blocking_client import BlockingClient, RejectedRequest
from mlc_mlperf.endpoint.dialects import Fields
from mlc_mlperf.endpoint.identity import ServerIdentity
from mlc_mlperf.endpoint.messages import Completion
from mlc_mlperf.endpoint.request_format import CHAT, COMPLETIONS, TRANSCRIPTIONS, RequestFormat

PROBE_TOKENS = 2
_SHORT = "Once"
# Long enough to fill a block of any engine's prefix cache, which holds up to 64 tokens.
_PROSE = (
    "The ferry left the harbour an hour late on Tuesday, because fog had settled over the estuary "
    "during the night. Most of the passengers waited in the cafe, where the owner said that she "
    "had not been so busy since the summer. A spokesman for the company apologised for the delay, "
    "and promised that the evening crossing would leave on time if the weather allowed it. He said"
)
# Different tokenizers give different token counts for this text.
_MIXED_SCRIPTS = "Kvitsøya 3141592 naïveté Ωμέγα 東京都 \t\tgetHTTPResponse();; Здравствуйте and"
_GREY_SQUARE = (  # 64 pixels wide
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAIAAAAlC+aJAAAATUlEQVR42u3PQQ0AAAgEID"
    "X5RTeFDzdoQCepz6aeExAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQELi3oiwCAJt186"
    "UAAAAASUVORK5CYII="
)


@dataclass(frozen=True)
class Capabilities:
    """What the probe found out about a server."""

    form: RequestFormat
    counts_tokens: bool = False
    reports_reuse: bool = False
    reuses_prefixes: bool = False
    takes_pictures: bool = False
    # The remaining fields are set only for /v1/completions, where no chat template applies.
    other_tokenizer: bool = False  # it differs from ours, so token ids cannot be exchanged
    added_tokens: int = 0  # how many tokens the server adds to a text prompt
    token_ratio: float = 0.0  # the server's token count for plain prose, divided by ours
    our_tokens_per_character: float = 0.0  # in that prose


def probe(
    client: BlockingClient, identity: ServerIdentity, workload: Workload, decoding: Decoding
) -> Capabilities:
    """Probe the one route that this benchmark uses, since a server may have no other."""
    task = workload.task_code
    if task.ability == "transcribe":
        form = RequestFormat(identity.model, TRANSCRIPTIONS, streamed=False)
        client.generate(form.transcription(_silence(), decoding))
        return Capabilities(form)
    least = min(decoding.min_new_tokens, PROBE_TOKENS)
    brief = replace(decoding, min_new_tokens=least, max_new_tokens=PROBE_TOKENS)
    if {"chat", "pictures"} & set(task.features):
        found = _probe_chat(client, identity, brief, "pictures" in task.features)
    else:
        found = _probe_completions(client, identity, brief, open_tokenizer(workload))
    return replace(found, form=_with_settings(found.form, identity, decoding))


def _probe_chat(
    client: BlockingClient, identity: ServerIdentity, brief: Decoding, pictures: bool
) -> Capabilities:
    form, _ = _accepted_form(client, identity, CHAT, brief)
    first, again = (client.generate(form.request(Prompt(_PROSE), brief)) for _ in range(2))
    if pictures:
        parts = [
            {"type": "image_url", "image_url": {"url": _GREY_SQUARE}},
            {"type": "text", "text": _PROSE},
        ]
        shown = Prompt(messages=[{"role": "user", "content": parts}])
        answer = client.generate(form.request(shown, brief))
        # A text-only model's server may drop the picture silently, so compare the token counts.
        pictures = not first.prompt_tokens or (answer.prompt_tokens or 0) > first.prompt_tokens + 1
    counts = bool(first.prompt_tokens and first.completion_tokens)
    return Capabilities(
        form, counts, again.cached_tokens is not None, bool(again.cached_tokens), pictures
    )


def _probe_completions(
    client: BlockingClient, identity: ServerIdentity, brief: Decoding, tokenizer: Tokenizer
) -> Capabilities:
    """Compare the server's tokenizer with ours, and use token ids if the two agree."""

    def ask(form: RequestFormat, text: str) -> Completion:
        return client.generate(form.request(Prompt(text, tokenizer.encode(text)), brief))

    form, short = _accepted_form(client, identity, COMPLETIONS, brief)
    texts = (_SHORT, _PROSE, _MIXED_SCRIPTS)
    answers = [short, ask(form, _PROSE), ask(form, _MIXED_SCRIPTS)]
    ours = [len(tokenizer.encode(text)) for text in texts]
    theirs = [answer.prompt_tokens or 0 for answer in answers]
    counts = all(theirs) and any(answer.completion_tokens for answer in answers)
    same = counts and len({their - our for their, our in zip(theirs, ours, strict=True)}) == 1
    if not (same and _ids_are_usable(form, answers)):
        form = replace(form, extras={n: f for n, f in form.extras.items() if n != "ids-out"})

    # Send the prose a second time to detect a prefix cache, and as ids to see if they are accepted.
    again = None
    if same and identity.dialect.ids_in:
        try:
            again = ask(replace(form, ids_in=True), _PROSE)
            form = replace(form, ids_in=again.prompt_tokens == ours[1])
        except RejectedRequest:
            pass
    again = again or ask(form, _PROSE)
    return Capabilities(
        form,
        counts_tokens=counts,
        other_tokenizer=counts and not same,
        added_tokens=theirs[0] - ours[0] if same and not form.ids_in else 0,
        token_ratio=max(0.0, (theirs[1] - theirs[0]) / (ours[1] - ours[0])) if counts else 0.0,
        our_tokens_per_character=ours[1] / len(_PROSE),
        reports_reuse=again.cached_tokens is not None,
        reuses_prefixes=bool(again.cached_tokens),
    )


def _ids_are_usable(form: RequestFormat, answers: list[Completion]) -> bool:
    """Return whether ids came, each once. Some streams repeat all earlier ids in each chunk."""
    full = [each for each in answers if form.streamed and each.finish_reason == "length"]
    return any(each.ids for each in answers) and all(
        len(each.ids) == each.completion_tokens for each in full
    )


def _extra_fields(identity: ServerIdentity, route: str, decoding: Decoding) -> dict[str, Fields]:
    """Return this dialect's fields for the decoding settings, most important first."""
    dialect = identity.dialect
    beams = dialect.beams(decoding.beams) if decoding.beams > 1 else None
    least = decoding.min_new_tokens if not beams or dialect.min_length_with_beams else 0
    template = decoding.template_options
    wanted = {
        "beams": beams,
        "usage": None if beams else {"stream_options": {"include_usage": True}},
        "min-tokens": dialect.min_length(least) if least else None,
        "full-length": (dialect.full_length or None) if least == decoding.max_new_tokens else None,
        "sampling": dialect.sampling(decoding.top_k) if decoding.temperature else None,
        "template": {"chat_template_kwargs": template} if template and route == CHAT else None,
        # SGLang and trtllm-serve refuse to give ids in a chat's stream.
        "ids-out": (dialect.ids_out or None) if route == COMPLETIONS else None,
    }
    return {name: fields for name, fields in wanted.items() if fields is not None}


def _accepted_form(
    client: BlockingClient, identity: ServerIdentity, route: str, brief: Decoding
) -> tuple[RequestFormat, Completion]:
    """Find the extra fields that the server accepts: all at once, or else one at a time."""

    def attempt(extras: dict[str, Fields]) -> tuple[RequestFormat, Completion]:
        form = RequestFormat(identity.model, route, streamed="beams" not in extras, extras=extras)
        return form, client.generate(form.request(Prompt(_SHORT), brief))

    wanted = _extra_fields(identity, route, brief)
    try:
        return attempt(wanted)
    except RejectedRequest:
        accepted = attempt({})
    if "beams" in wanted:
        try:
            accepted = attempt({"beams": wanted.pop("beams")})
        except RejectedRequest:
            wanted = _extra_fields(identity, route, replace(brief, beams=1))
    for name, fields in wanted.items():
        try:
            accepted = attempt(accepted[0].extras | {name: fields})
        except RejectedRequest:
            continue
    return accepted


def _with_settings(
    form: RequestFormat, identity: ServerIdentity, decoding: Decoding
) -> RequestFormat:
    """Return the accepted format with the test's decoding settings in place of the probe's."""
    if "beams" not in form.extras:
        decoding = replace(decoding, beams=1)
    wanted = _extra_fields(identity, form.route, decoding)
    return replace(form, extras={name: wanted[name] for name in wanted if name in form.extras})


def _silence() -> bytes:
    """Return a WAV file with one second of silence."""
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes(bytes(2 * 16_000))
    return file.getvalue()
