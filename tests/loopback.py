"""A web server on this machine, standing in for the hosts of the published archives."""

import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from ulmfit.data.download import Archive


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        content = self.server.files[self.path.lstrip("/")]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if self.server.hang_up else content)


class Server(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.requests, self.hang_up = {}, 0, False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, name, files):
        """Serve `files` as one archive, and return its address and check."""
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            for path, content in files.items():
                data, member = content.encode() if isinstance(content, str) else content, tarfile.TarInfo(path)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
        packed = self.files[name] = buffer.getvalue()
        digest = hashlib.md5(packed[: 2**20]).hexdigest()
        return Archive(f"http://127.0.0.1:{self.server_port}/{name}", len(packed), digest)

    def stop(self):
        self.shutdown()
        self.server_close()
