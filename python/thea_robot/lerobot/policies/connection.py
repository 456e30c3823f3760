"""One connection to an openpi server. A thread does all the waiting, so that the arm's loop stays free to halt."""

import socket
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Lock, Thread

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect
from websockets.uri import parse_uri

CONNECT_SEC = 5
MAX_REPLY_BYTES = 16 * 1024 * 1024


class Connection:
    """Replies carry no id. So to give up a request, close its connection: its reply can then reach no one."""

    def __init__(self, url: str, api_key: str | None) -> None:
        self._requests: SimpleQueue[bytes | None] = SimpleQueue()
        self._replies: SimpleQueue[bytes | Exception] = SimpleQueue()
        self._lock = Lock()
        self._closed = False
        self._socket: socket.socket | None = None
        Thread(target=self._run, args=(url, api_key), name="policy connection", daemon=True).start()

    def send(self, request: bytes) -> None:
        self._requests.put(request)

    def receive(self, wait_sec: float) -> bytes | None:
        """The reply, or None if it has not come. Raises what ended the connection."""
        try:
            reply = self._replies.get(timeout=wait_sec)
        except Empty:
            return None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        """Returns at once, and ends whatever the thread waits for."""
        self._requests.put(None)
        with self._lock:
            self._closed = True
            if self._socket:
                with self._socket, suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)
                self._socket = None

    def _run(self, url: str, api_key: str | None) -> None:
        try:
            address = parse_uri(url)
            # With a socket of our own, no proxy and no redirect takes the pictures or the key elsewhere.
            with socket.create_connection((address.host, address.port), CONNECT_SEC) as own:
                with self._lock:
                    if self._closed:
                        return
                    # TLS takes the original over.
                    self._socket = own.dup()
                own.settimeout(None)
                self._converse(url, api_key, own)
        except ConnectionClosed as error:
            self._replies.put(ConnectionError(f"the connection closed ({error})"))
        except Exception as error:
            self._replies.put(error)
        finally:
            self.close()

    def _converse(self, url: str, api_key: str | None, own: socket.socket) -> None:
        with connect(
            url,
            sock=own,
            additional_headers={"Authorization": f"Api-Key {api_key}"} if api_key else None,
            compression=None,
            max_size=MAX_REPLY_BYTES,
            # openpi's server answers nothing while it infers, so only the caller's deadline applies.
            open_timeout=None,
            ping_interval=None,
            close_timeout=0,
        ) as server:
            # The server speaks first, with its metadata.
            _next_message(server)
            while (request := self._requests.get()) is not None:
                server.send(request)
                self._replies.put(_next_message(server))


def _next_message(server: ClientConnection) -> bytes:
    message = server.recv()
    if isinstance(message, str):
        # It is a traceback, whose end says the most.
        raise RuntimeError("it raised: " + " ".join(message.split()[-60:]))
    return message
