"""A relay on loopback in front of a database, which can fail as a network or a server does."""

import select
import socket
import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


class Relay(ThreadingTCPServer):
    """Once `after` bytes of a connection's answers have passed, it will "hang" or "drop"."""

    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target = urlsplit(url.partition(";")[0]).port
        self.url = url.replace(f":{self.target}", f":{self.server_address[1]}")
        self.fault, self.after = None, 0
        self.stopping = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *error):
        self.stopping.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseRequestHandler):
    def handle(self):
        relay, passed = self.server, 0
        with socket.create_connection(("127.0.0.1", relay.target)) as database:
            other = {self.request: database, database: self.request}
            while not relay.stopping.is_set():
                for side in select.select(list(other), [], [], 0.1)[0]:
                    data = side.recv(4096)
                    passed += len(data) if side is database else 0
                    is_failing = relay.fault and passed > relay.after
                    if is_failing and relay.fault == "hang":
                        relay.stopping.wait()
                    if is_failing or not data:
                        return
                    other[side].sendall(data)
