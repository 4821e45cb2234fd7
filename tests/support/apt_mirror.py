"""A Debian repository with one package, `tided`: a daemon that answers on port 80."""

import hashlib
from pathlib import Path

from tests.support.cluster import call
from tests.support.model_server import Handler, Served

CONTROL = (
    "Package: tided\nVersion: 1.0\nArchitecture: all\nMaintainer: reeval <reeval@sandbox.invalid>\nDescription: tides\n"
)
FILES = {
    "DEBIAN/control": CONTROL,
    "DEBIAN/postinst": "#!/bin/sh\nuseradd --system tided\n",
    "usr/sbin/tided": "#!/bin/sh\nexec su tided -c 'python3 -m http.server -d /usr/share/tided 80'\n",
    "usr/share/tided/index.html": "high tide\n",
}


class _Files(Handler):
    def do_GET(self):
        content = self.server.files.get(self.path.rpartition("/")[2], b"")
        self.begin(200 if content else 404, {"content-length": str(len(content))})
        self.wfile.write(content)


class AptMirror(Served):
    handler = _Files

    def __init__(self, address: str, folder: Path) -> None:
        super().__init__((address, 0), self.handler)
        for path, text in FILES.items():
            (file := folder / "tided" / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
            file.chmod(0o755 if text.startswith("#!") else 0o644)
        call("dpkg-deb", "--root-owner-group", "--build", folder / "tided")
        deb = (folder / "tided.deb").read_bytes()
        index = f"{CONTROL}Filename: ./tided.deb\nSize: {len(deb)}\nSHA256: {hashlib.sha256(deb).hexdigest()}\n"
        self.files = {"tided.deb": deb, "Packages": index.encode()}

    @property
    def as_only_source(self) -> str:
        """A shell command that makes apt use this repository alone."""
        line = f"deb [trusted=yes] http://mirror.test:{self.port}/ ./"
        return f"rm -f /etc/apt/sources.list.d/* && echo '{line}' >/etc/apt/sources.list"
