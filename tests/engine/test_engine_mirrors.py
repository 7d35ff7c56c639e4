import hashlib
import io
import json
import tarfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from binstan.common.errors import SetupError
from binstan.engine.toolchain import ensure_toolchain, install


def channel_files():
    """A channel with one package of one file."""
    index = {"name": "tiny", "version": "1", "build": "0", "build_number": 0, "subdir": "noarch"}
    paths = {"paths": [{"_path": "tiny.txt", "path_type": "hardlink"}], "paths_version": 1}
    contents = {"info/index.json": index, "info/paths.json": paths, "tiny.txt": 7}
    with tarfile.open(fileobj=(package := io.BytesIO()), mode="w:bz2") as archive:
        for name, value in contents.items():
            member = tarfile.TarInfo(name)
            member.size = len(text := json.dumps(value).encode())
            archive.addfile(member, io.BytesIO(text))
    record = index | {"sha256": hashlib.sha256(package.getvalue()).hexdigest()}
    listing = json.dumps({"packages": {"tiny-1-0.tar.bz2": record}}).encode()
    return {"repodata.json": listing, "tiny-1-0.tar.bz2": package.getvalue()}


@pytest.fixture
def mirror(machine, monkeypatch):
    """The user's mirror, on this machine. It answers nothing while the event is clear."""
    files, answering = channel_files(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answering.wait()
            body = files.get(self.path.removeprefix("/conda-forge/noarch/"), b"")
            with suppress(ConnectionError):
                self.send_response(200 if body else 404)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        address = f"http://me:secret@127.0.0.1:{server.server_port}"
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", address)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("BINSTAN_NO_DOWNLOAD")
        yield answering
        answering.set()
        server.shutdown()


def test_packages_come_from_the_mirror(machine, mirror):
    mirror.set()
    assert install(machine.folder / "prefix", "tiny") is None
    assert (machine.folder / "prefix/tiny.txt").read_text() == "7"


def test_a_silent_mirror_is_given_up(machine, mirror, monkeypatch):
    monkeypatch.setenv("CONDA_REMOTE_READ_TIMEOUT_SECS", "0.2")
    with pytest.raises(SetupError, match=r"from http://127.0.0.1:\d+/conda-forge: nothing arrived"):
        ensure_toolchain()
    assert not list(machine.cache.glob("cmdstan*/"))
