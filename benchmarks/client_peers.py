"""The commands of the clients that benchmarks/client.py measures ours against."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

OFFLINE = {"HF_HUB_OFFLINE": "1", "VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1"}


@dataclass
class Peers:
    folder: Path
    model: Path  # a folder with a tokenizer
    text: str
    ids: list
    streams: int

    def aiohttp(self, server, _samples):
        body = self.folder / "body.json"
        request = {"model": "canned", "prompt": self.ids, "max_tokens": 128, "stream": True}
        body.write_text(json.dumps(request | {"return_token_ids": True}, separators=(",", ":")))
        program = Path(__file__).with_name("bare_client.py")
        return [sys.executable, program, server.url, body, str(self.streams)]

    def endpoints(self, program, server, samples):
        """One worker. Its recount of the text is left until after the run, and is not counted."""
        dataset, config = self.folder / "prompts.jsonl", self.folder / "endpoints.yaml"
        dataset.write_text(json.dumps({"text_input": self.text}) + "\n")
        settings = {
            "runtime": {"min_duration_ms": 0, "n_samples_to_issue": samples},
            "load_pattern": {"type": "concurrency", "target_concurrency": self.streams},
            "client": {"num_workers": 1, "warmup_connections": self.streams},
            "drain": {"metrics_tokenizer_workers": 0},
            "service_ready_timeout_s": 120,
        }
        prompts = {"type": "performance", "path": str(dataset), "parser": {"prompt": "text_input"}}
        described = {
            "name": "canned",
            "type": "online",
            "model_params": {"name": "canned", "streaming": "on", "max_new_tokens": 128},
            "datasets": [{"name": "prompts", **prompts}],
            "settings": settings,
            "endpoint_config": {"endpoints": [server.url]},
            "report_dir": str(self.folder / "endpoints"),
            "enable_cpu_affinity": False,
        }
        config.write_text(json.dumps(described))
        return [program, "benchmark", "from-config", "--config", config]

    def vllm(self, program, server, samples):
        """It prepares every prompt beforehand, so it gets fewer and short ones."""
        flags = {
            "base-url": server.url,
            "model": "canned",
            "tokenizer": self.model,
            "dataset-name": "random",
            "random-input-len": 16,
            "random-output-len": 128,
            "num-prompts": min(samples, 20_000),
            "max-concurrency": self.streams,
        }
        return [program, "bench", "serve", *(f"--{name}={value}" for name, value in flags.items())]
