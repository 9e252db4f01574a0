"""A mirror that records what it is asked, and misbehaves on demand."""

import threading
from contextlib import contextmanager

from pipelines.mirror.server import Mirror


class WatchedMirror(Mirror):
    """`fault(request, reply, handler)` returns another reply, or None once it has dealt with the socket itself."""

    def __init__(self, folder):
        super().__init__(folder)
        self.requests, self.fault = [], None

    def deliver(self, handler, request, reply):
        self.requests.append(request)
        if self.fault and (reply := self.fault(request, reply, handler)) is None:
            handler.close_connection = True
        else:
            super().deliver(handler, request, reply)

    def downloads(self):
        """The ids or paths of the data files asked for since the last call."""
        requests, self.requests = self.requests, []
        found = []
        for request in requests:
            if request.service == "gdc" and request.path.startswith("data"):
                found += request.query.get("ids") or [request.path.removeprefix("data/")]
            elif request.method == "GET" and request.path.endswith(".gz"):
                found.append(request.path)
        return found


@contextmanager
def serving(folder):
    with WatchedMirror(folder) as mirror:
        threading.Thread(target=mirror.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield mirror
        finally:
            mirror.shutdown()


def addresses(mirror):
    return {f"PANCAN_{service.upper()}_URL": f"{mirror.url}/{service}" for service in ("gdc", "geo", "eutils", "igsr")}


def send_part(handler, reply, size):
    """Promise the whole body and send only its start."""
    handler.send_response(reply.status)
    for name, value in ({"Content-Length": len(reply.body)} | reply.headers).items():
        handler.send_header(name, value)
    handler.end_headers()
    handler.wfile.write(reply.body[:size])
