"""git's environment in the operator: only the network, only through the gateway, and only the given credential."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, urlsplit

from reeval_operator.api.sources import Git
from reeval_operator.contracts import pod_layout
from reeval_operator.errors import InfraError

_HELPER = '!f() { printf "username=%s\\npassword=%s\\n" "$REEVAL_GIT_USER" "$REEVAL_GIT_PASSWORD"; }; f'


@contextmanager
def environment(
    source: Git, credential: str, gateway: str, proxy_token: str, known_hosts: Path, extra_ca: str
) -> Iterator[dict[str, str]]:
    """What must be a file goes to /tmp, which is not on the volume."""
    if not source.is_remote:
        raise InfraError("SourceFailed", "`repo` must be an https or ssh URL; only `reeval run` can read a local one")
    with TemporaryDirectory() as home:
        host = f"[{gateway}]" if ":" in gateway else gateway
        config = {
            "http.proxy": f"http://reeval:{quote(proxy_token, safe='')}@{host}:{pod_layout.PROXY_PORT}",
            "http.proxyAuthMethod": "basic",
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "60",
        }
        env = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ} | {
            "HOME": home,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ALLOW_PROTOCOL": "http:https:ssh",
            "GIT_SSH_COMMAND": _ssh_command(Path(home), source, credential, known_hosts),
            "REEVAL_GATEWAY": gateway,
            "REEVAL_PROXY_TOKEN": proxy_token,
        }
        if extra_ca:
            bundle = Path(home, "ca.crt")
            bundle.write_text(f"{Path('/etc/ssl/certs/ca-certificates.crt').read_text()}\n{extra_ca}\n")
            config["http.sslCAInfo"] = str(bundle)
        if source.token:
            if len(credential.split()) != 1:
                raise InfraError("SourceFailed", "the token is empty or holds white space")
            user, _, password = credential.strip().partition(":") if ":" in credential else ("", "", credential.strip())
            env |= {"REEVAL_GIT_USER": user or "x-access-token", "REEVAL_GIT_PASSWORD": password}
            origin = urlsplit(source.url)
            # git keeps sending a credential after a redirect, so with one it follows none.
            config |= {f"credential.{origin.scheme}://{origin.netloc}.helper": _HELPER, "http.followRedirects": "false"}
        env["GIT_CONFIG_COUNT"] = str(len(config))
        for number, (key, value) in enumerate(config.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        yield env


def _ssh_command(home: Path, source: Git, key: str, known_hosts: Path) -> str:
    identity = home / "key"
    identity.touch(0o600)
    if source.ssh_key:
        identity.write_text(key.replace("\r\n", "\n").strip() + "\n")
    if source.known_hosts:
        known_hosts = home / "known_hosts"
        known_hosts.write_text(source.known_hosts)
    options = {
        "IdentityFile": identity if source.ssh_key else "none",
        "IdentitiesOnly": "yes",
        "BatchMode": "yes",
        "ConnectTimeout": 30,
        "ServerAliveInterval": 20,
        "UserKnownHostsFile": known_hosts,
        "StrictHostKeyChecking": "yes" if source.known_hosts else "accept-new",
        "ProxyCommand": f"{sys.executable} -m reeval_operator.store.ssh_tunnel %h %p",
    }
    return shlex.join(["ssh", "-F", "/dev/null", *(f"-o{name}={value}" for name, value in options.items())])
