"""Streams a request's body into the cache."""

import asyncio
from typing import Literal

from aiohttp import web

from reeval_operator import archive
from reeval_operator.controller.volume import FULL, Volume, is_full


async def receive(request: web.Request, volume: Volume, kind: Literal["sha256", "made"]) -> str:
    size = request.content_length
    if size is None:
        raise web.HTTPLengthRequired
    if size > archive.LARGEST:
        raise web.HTTPRequestEntityTooLarge(archive.LARGEST, size, text=str(archive.too_large()))
    body = request.content.iter_chunked(1 << 20)
    try:
        with volume.cache.draft() as draft:
            async for chunk in body:
                draft.write(chunk)
            return await asyncio.to_thread(volume.cache.keep, draft, kind)
    except OSError as error:
        if not is_full(error):
            raise
    async for _ in body:  # a sender reads the answer only once it has sent everything
        pass
    await volume.trim()
    raise web.HTTPInsufficientStorage(text=FULL)
