"""The peers' HTTP server, which batches its requests as that of examples/search does."""

import asyncio
import signal
from collections.abc import Callable
from typing import Any

import numpy
import uvloop
from aiohttp import web
from program import Array, flags

MAX_BATCH, MAX_K = 64, 100

# From queries and k to the squared distances and the indices of each query's nearest vectors, in NumPy's arrays.
Nearest = Callable[[Array, int], tuple[Array, Array]]


async def listen(nearest: Nearest, dimensions: int) -> None:
    loop = asyncio.get_running_loop()
    waiting: asyncio.Queue[tuple[Array, int, asyncio.Future[tuple[Array, Array]]]] = asyncio.Queue()

    async def search(request: Any) -> object:  # noqa: ANN401
        query = await request.json()
        vector, k = numpy.array(query["vector"], "float32"), query["k"]
        if vector.shape != (dimensions,) or not 1 <= k <= MAX_K:
            raise web.HTTPBadRequest()
        answer = loop.create_future()
        waiting.put_nowait((vector, k, answer))
        squares, indices = await answer
        return web.json_response({"indices": indices[:k].tolist(), "distances": numpy.sqrt(squares[:k].clip(0)).tolist()})

    async def answer_batches() -> None:
        while True:
            batch = [await waiting.get()]
            batch += [waiting.get_nowait() for _ in range(min(waiting.qsize(), MAX_BATCH - 1))]
            vectors, counts, answers = zip(*batch, strict=True)
            found = await asyncio.to_thread(nearest, numpy.stack(vectors), max(counts))
            for answer, squares, indices in zip(answers, *found, strict=False):
                answer.set_result((squares, indices))

    application = web.Application(client_max_size=1 << 20)
    application.router.add_post("/search", search)
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    host, port = flags.listen.split(":")
    await web.TCPSite(runner, host, int(port)).start()
    batcher = asyncio.create_task(answer_batches())
    loop.add_signal_handler(signal.SIGINT, batcher.cancel)
    print(f"listening on http://{host}:{runner.addresses[0][1]}/search", flush=True)
    try:
        await batcher
    except asyncio.CancelledError:
        await runner.cleanup()


def serve(nearest: Nearest, dimensions: int) -> None:
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        runner.run(listen(nearest, dimensions))
