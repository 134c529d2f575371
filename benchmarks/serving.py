"""A served model's rate and memory, beside the rate of the same work in one Python process.

python benchmarks/serving.py MODEL_URI FOLDER [WIDTHxHEIGHT]

With a size, the photos are first resized to it, and saved as JPEGs of quality 90.
"""

import base64
import io
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from urllib.request import Request, urlopen

import psutil

from emb3dm import Dehazer
from emb3dm.data.images import encode_photo, read_photo
from emb3dm.data.walk import find_files
from emb3dm.locate import tracking_uri
from emb3dm.processes import free_port
from emb3dm.threads import WORKERS

CLIENTS, ROUNDS, PER_ROUND = 8, 5, 100


def seconds(work: Callable[[bytes], object], inputs: list[bytes], each: Callable[..., Iterator[object]]) -> float:
    start = time.perf_counter()
    for _ in each(work, inputs):
        pass
    return time.perf_counter() - start


@contextmanager
def served(model: str) -> Iterator[tuple[str, psutil.Process]]:
    port = free_port()
    command = ["mlflow", "models", "serve", "-m", model, "--env-manager=local", "--host=127.0.0.1", f"--port={port}"]
    variables = os.environ | {"MLFLOW_TRACKING_URI": tracking_uri()}
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or the server would outlive a kill
    server = subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        while server.poll() is None:
            with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/ping"):
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/invocations", psutil.Process(server.pid)
    finally:
        os.killpg(server.pid, signal.SIGKILL)


def resized(file: bytes, size: str) -> bytes:
    width, height = map(int, size.split("x"))
    read_photo(file).to_pil().resize((width, height)).save(result := io.BytesIO(), "JPEG", quality=90)
    return result.getvalue()


def main(model: str, folder: str, size: str = "") -> None:
    files = [Path(folder, name).read_bytes() for name in islice(cycle(find_files(Path(folder))[0]), PER_ROUND)]
    files = [resized(file, size) for file in files] if size else files
    bodies = [json.dumps({"dataframe_records": [{"image": base64.b64encode(f).decode()}]}).encode() for f in files]
    dehazer = Dehazer.load(model)

    def in_process(file: bytes) -> None:
        photo = read_photo(file)
        encode_photo(dehazer(photo), photo.format)

    with served(model) as (url, server), ThreadPoolExecutor(WORKERS) as own, ThreadPoolExecutor(CLIENTS) as clients:

        def request(body: bytes) -> None:
            with urlopen(Request(url, body, {"Content-Type": "application/json"})) as reply:  # raises unless 2xx
                reply.read()

        # They take turns, so that a noisy machine slows all alike. The first round warms up.
        rounds = [
            (
                seconds(in_process, files, map),
                seconds(in_process, files, own.map),
                seconds(request, bodies, clients.map),
                sum(child.memory_info().rss for child in server.children(recursive=True)) / 1e6,
            )
            for _ in range(ROUNDS + 1)
        ]
    loop, threads, remote = (ROUNDS * PER_ROUND / sum(row[column] for row in rounds[1:]) for column in range(3))
    print(f"{ROUNDS * PER_ROUND} requests from {CLIENTS} clients, with no error")
    print(f"served: {remote:.1f} images/s")
    for name, rate in (("a loop", loop), (f"{WORKERS} threads", threads)):
        print(f"in process, {name}: {rate:.1f} images/s, of which the server reaches {remote / rate:.0%}")
    print(f"server's MB after the warm-up and each {PER_ROUND} requests:", *(f"{row[3]:.0f}" for row in rounds))


if __name__ == "__main__":
    main(*sys.argv[1:])
