import hashlib
import io
import json
import tarfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from binstan.engine.condarc import route
from binstan.engine.toolchain import ensure_toolchain, install
from binstan.errors import SetupError

MIRROR = "https://mirror.invalid/conda-forge"


@pytest.mark.parametrize(
    ("text", "channel"),
    [
        ("", "conda-forge"),
        ("channels: [defaults, conda-forge]\nchannel_alias:", "conda-forge"),
        ("channel_alias: https://mirror.invalid/", MIRROR),
        (f"channels: [defaults, {MIRROR}/]", MIRROR),
        (
            "custom_channels: {conda-forge: 'https://$HOST'}\nchannel_alias: https://x.invalid",
            MIRROR,
        ),
        (f"custom_multichannels: {{conda-forge: ['{MIRROR}']}}", MIRROR),
        (f"mirrored_channels: {{conda-forge: ['{MIRROR}']}}", MIRROR),
    ],
)
def test_each_way_to_name_a_mirror(machine, monkeypatch, text, channel):
    monkeypatch.setenv("HOST", "mirror.invalid")
    (machine.folder / ".condarc").write_text(text)
    assert route().channel == channel


def test_the_nearer_setting_wins_and_the_rest_is_kept(machine, monkeypatch):
    (folder := machine.folder / ".config/conda/condarc.d").mkdir(parents=True)
    (bundle := machine.folder / "ca.pem").touch()
    settings = "channel_alias: https://a.invalid\nproxy_servers: {https: 'http://proxy.invalid'}"
    (folder / "site.yaml").write_text(f"{settings}\nssl_verify: {bundle}")
    assert route().channel == "https://a.invalid/conda-forge"
    (machine.folder / ".condarc").write_text("channel_alias: https://b.invalid")
    assert route().channel == "https://b.invalid/conda-forge"
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", "https://me:secret@mirror.invalid/t/token")
    assert str(route()) == f"conda-forge at {MIRROR}"
    expected = {"HTTPS_PROXY": "http://proxy.invalid", "SSL_CERT_FILE": str(bundle)}
    assert route().environment == expected


@pytest.mark.parametrize("text", ["channels: [a", "- a", "custom_channels: a", "channels: [1]"])
def test_bad_settings_name_their_file(machine, text):
    (machine.folder / ".condarc").write_text(text)
    with pytest.raises(SetupError, match=r"\.condarc"):
        route()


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
        (machine.folder / ".condarc").write_text(f"channel_alias: {address}")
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
    with pytest.raises(SetupError, match=r"at http://127.0.0.1:\d+/conda-forge: nothing arrived"):
        ensure_toolchain()
    assert not list(machine.cache.glob("cmdstan*/"))
