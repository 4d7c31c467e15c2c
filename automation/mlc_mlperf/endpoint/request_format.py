"""Builds the HTTP request for a prompt, in the format that the probe found the server to accept."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from mlc_mlperf.api import Decoding, Prompt
from mlc_mlperf.endpoint.dialects import Fields, merged
from mlc_mlperf.endpoint.messages import HttpRequest

COMPLETIONS = "/v1/completions"
CHAT = "/v1/chat/completions"
TRANSCRIPTIONS = "/v1/audio/transcriptions"
_BOUNDARY = secrets.token_hex(16)


@dataclass(frozen=True)
class RequestFormat:
    model: str
    route: str = COMPLETIONS
    ids_in: bool = False
    streamed: bool = True
    # Fields beyond OpenAI's basic ones, grouped by purpose, such as "min-tokens".
    extras: dict[str, Fields] = field(default_factory=dict)

    def request(self, prompt: Prompt, decoding: Decoding) -> HttpRequest:
        if self.route == TRANSCRIPTIONS:
            return self.transcription(Path(prompt.audio).read_bytes(), decoding)
        # Servers differ in their default temperature, so it is always sent.
        fields: Fields = {
            "model": self.model,
            "max_tokens": decoding.max_new_tokens,
            "temperature": decoding.temperature,
            "stream": self.streamed,
        }
        if decoding.temperature:  # greedy decoding needs none, and some servers refuse a value of 1
            fields["top_p"] = decoding.top_p
        if self.route == CHAT:
            fields["messages"] = list(prompt.messages) or [{"role": "user", "content": prompt.text}]
        else:
            fields["prompt"] = list(map(int, prompt.ids)) if self.ids_in else prompt.text
        return HttpRequest(self.route, msgspec.json.encode(merged(fields, *self.extras.values())))

    def transcription(self, wav: bytes, decoding: Decoding) -> HttpRequest:
        fields = {"model": self.model, "temperature": str(decoding.temperature)}
        fields |= {"language": decoding.language} if decoding.language else {}
        head = f"--{_BOUNDARY}\r\nContent-Disposition: form-data; name="
        text = "".join(f'{head}"{name}"\r\n\r\n{value}\r\n' for name, value in fields.items())
        text += f'{head}"file"; filename="speech.wav"\r\nContent-Type: audio/wav\r\n\r\n'
        body = b"".join([text.encode(), wav, f"\r\n--{_BOUNDARY}--\r\n".encode()])
        return HttpRequest(TRANSCRIPTIONS, body, f"multipart/form-data; boundary={_BOUNDARY}")
