"""A local server that answers as OpenAI documents for chat completions."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Llm(ThreadingHTTPServer):
    """`answer` gets an inquiry, and returns the reply's text, a whole body, a status or None.

    With None it hangs.
    """

    daemon_threads = True

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer, self.requests, self.stopping = answer, [], threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *error):
        self.stopping.set()
        self.shutdown()
        self.server_close()

    @property
    def inquiries(self):
        return [request["messages"][-1]["content"] for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(
            request | {"path": self.path, "key": self.headers["Authorization"]}
        )
        inquiry = request["messages"][-1]["content"]
        status, body = 200, self.server.answer(inquiry)
        if body is None:
            self.server.stopping.wait()
            return
        if isinstance(body, int):
            status, body = body, json.dumps({"error": {"message": inquiry}}).encode()
        if isinstance(body, str):
            body = json.dumps({"choices": [{"message": {"content": body}}]}).encode()
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
