"""A failure to ask about, replies to give, and a server that gives them."""

import contextlib
import http.server
import json
import threading
import time

from tests.support.offers import LABELS, STEP


def reply(code, words="The labels start at 1.", cell=3):
    return f"{words}\n\n```python\n# In [{cell}]\n{code}\n```\n"


def fail(kernel, cell=LABELS):
    kernel.cells(cell)
    return kernel.run(STEP)


def script(kernel, *replies):
    """The assistant is a function that gives these in turn, and keeps its prompts."""
    answer = f"def answer(prompt):\n    prompts.append(prompt)\n    return {replies!r}[len(prompts) - 1]"
    kernel.collect(kernel.send(f"prompts = []\n{answer}", silent=True, store_history=False))
    kernel.cells("%config DLTriage.assistant = answer")


def chat(text):
    return 200, json.dumps({"choices": [{"index": 0, "message": {"role": "assistant", "content": text}}]})


@contextlib.contextmanager
def chat_server(status, body, seconds=0.0, headers=()):
    has_request = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers["Authorization"], sent))
            has_request.set()
            time.sleep(seconds)
            with contextlib.suppress(OSError):  # the client may have left
                self.send_response(status)
                for name, value in (("Content-Type", "application/json"), *headers):
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url, server.daemon_threads = [], f"http://127.0.0.1:{server.server_port}/v1", True
        server.block_on_close, server.wait_for_a_request = False, lambda: has_request.wait(120)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
