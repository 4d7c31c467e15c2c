"""The least that a load client on aiohttp does, for benchmarks/client.py.

    python bare_client.py URL BODY.json STREAMS [uvloop]

It keeps STREAMS requests open until it is killed, and decodes and timestamps each chunk.
"""

import asyncio
import json
import sys
import time
from pathlib import Path

import aiohttp


async def user(session, url, body):
    while True:
        ids, times = [], []
        async with session.post(url, data=body) as response:
            async for line in response.content:
                if line.startswith(b"data: {"):
                    times.append(time.perf_counter())
                    for choice in json.loads(line[6:])["choices"]:
                        ids += choice["token_ids"]


async def main(url, body, streams):
    headers = {"Content-Type": "application/json"}
    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(connector=connector, headers=headers) as session:
        await asyncio.gather(*(user(session, url, body) for _ in range(streams)))


if __name__ == "__main__":
    run = __import__("uvloop" if sys.argv[4:] else "asyncio").run
    run(main(f"{sys.argv[1]}/v1/completions", Path(sys.argv[2]).read_bytes(), int(sys.argv[3])))
