"""Chooses the cluster, and reads how to reach it as kubectl would.

The client library takes a third of the command's start to import, so only a login that must be run goes through it.
"""

import base64
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import yaml

from reeval_cli.cluster import paths
from reeval_operator.errors import InfraError, Invalid

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

Headers = list[tuple[str, str]]


class Login(NamedTuple):
    authorization: Callable[[], str]  # each request asks again, which renews a token that has expired
    certificate: bytes = b""  # the client's, followed by its key


class Target(NamedTuple):
    server: str
    context: str
    namespace: str
    login: Login
    impersonation: Headers
    authority: bytes  # empty for the system's
    proxy: str | None
    tls_server_name: str | None
    is_verified: bool
    files: str  # the kubeconfig, as in KUBECONFIG; empty inside a pod


class _Entry(NamedTuple):
    """A context, a cluster or a user. Its paths are relative to `folder`."""

    fields: dict[str, Any]
    folder: Path = Path()

    def content(self, name: str) -> bytes:
        """Reads a field that may be a path, or inline under NAME-data."""
        if inline := self.fields.get(f"{name}-data"):
            return base64.b64decode(inline)
        return (self.folder / self.fields[name]).read_bytes() if self.fields.get(name) else b""


def choose(context: str | None) -> Target:
    """Takes the cluster that the user names, else the throwaway one, else the default kubeconfig's, else the pod's."""
    if files := os.environ.get("KUBECONFIG"):
        return _load(files, context)
    if not context and (throwaway := paths.kubeconfig()):
        return _load(str(throwaway), None)
    if (default := Path.home() / ".kube/config").exists() or context:
        return _load(str(default), context)
    if host := os.environ.get("KUBERNETES_SERVICE_HOST"):
        return _in_pod(f"[{host}]" if ":" in host else host)
    raise InfraError("NoCluster", "there is no cluster to use. Start one with `reeval cluster up`, or set KUBECONFIG.")


def _load(files: str, context: str | None) -> Target:
    try:
        return _merged(files, context)
    except OSError as error:
        raise Invalid(f"the kubeconfig {files} cannot be used: {error}") from None
    except (yaml.YAMLError, ValueError, TypeError, AttributeError, KeyError):  # their messages may quote a credential
        raise Invalid(f"{files} is not a valid kubeconfig. `kubectl config view` says why.") from None


def _merged(files: str, context: str | None) -> Target:
    """As in kubectl, a missing or empty file is passed over, and the first file that has a name decides."""
    named = (Path(name).expanduser().absolute() for name in files.split(os.pathsep) if name)
    configs = {file: config for file in named if file.exists() and (config := yaml.safe_load(file.read_bytes()))}
    if not configs:
        raise Invalid(f"the kubeconfig {files} does not exist, or is empty.")

    def entries(kind: str) -> dict[str, _Entry]:
        found: dict[str, _Entry] = {}
        for file, config in configs.items():
            for each in config.get(f"{kind}s") or ():
                found.setdefault(each["name"], _Entry(each.get(kind) or {}, file.parent))
        return found

    contexts, clusters = entries("context"), entries("cluster")
    context = context or next(filter(None, (config.get("current-context") for config in configs.values())), "")
    if context not in contexts:
        lacks = f'context "{context}"' if context else "current context"
        raise Invalid(f"the kubeconfig {files} has no {lacks}. --context takes: {', '.join(contexts) or 'none'}")
    chosen = contexts[context].fields
    if chosen.get("cluster") not in clusters:
        raise Invalid(f'the kubeconfig {files} lacks the cluster of its context "{context}". Fetch it again.')
    user = entries("user").get(chosen.get("user", ""), _Entry({}))
    login = _stored_login(user)
    if (user.fields.get("exec") or user.fields.get("auth-provider")) and not login.authorization():
        from reeval_cli.remote import plugins

        login = plugins.login(list(configs), context)
    return _target(clusters[chosen["cluster"]], user, login, context, chosen.get("namespace") or "default", files)


def _in_pod(host: str) -> Target:
    server = f"https://{host}:{os.environ.get('KUBERNETES_SERVICE_PORT', '443')}"
    account = _Entry({"server": server, "certificate-authority": "ca.crt", "tokenFile": "token"}, SERVICE_ACCOUNT)
    try:
        namespace = (SERVICE_ACCOUNT / "namespace").read_text().strip()
        return _target(account, account, _stored_login(account), "in-cluster", namespace, "")
    except OSError as error:
        raise InfraError("NoCluster", f"there is no kubeconfig, and no service account in this pod: {error}") from None


def _target(cluster: _Entry, user: _Entry, login: Login, context: str, namespace: str, files: str) -> Target:
    server = cluster.fields["server"].rstrip("/")
    login.authorization()  # a token file that cannot be read is reported now
    return Target(
        server=server,
        context=context,
        namespace=namespace,
        login=login,
        impersonation=_impersonation(user.fields, files),
        authority=cluster.content("certificate-authority"),
        proxy=cluster.fields.get("proxy-url") or _proxy_of_environment(server),
        tls_server_name=cluster.fields.get("tls-server-name"),
        is_verified=cluster.fields.get("insecure-skip-tls-verify") is not True,
        files=files,
    )


def _stored_login(user: _Entry) -> Login:
    def authorization() -> str:
        if token := user.fields.get("token") or user.content("tokenFile").decode().strip():
            return f"Bearer {token}"
        if name := user.fields.get("username"):
            return "Basic " + base64.b64encode(f"{name}:{user.fields.get('password', '')}".encode()).decode()
        return ""

    return Login(authorization, b"\n".join(filter(None, map(user.content, ("client-certificate", "client-key")))))


def _impersonation(user: dict[str, Any], files: str) -> Headers:
    """Gives the headers for a user's `as` fields. Without them, requests would have the user's full rights."""
    values = {
        "User": [user["as"]] if user.get("as") else [],
        "Uid": [user["as-uid"]] if user.get("as-uid") else [],
        "Group": user.get("as-groups") or [],
        **{f"Extra-{quote(key, safe='')}": each for key, each in (user.get("as-user-extra") or {}).items()},
    }
    if not all(isinstance(each, list) and all(value.isprintable() for value in each) for each in values.values()):
        raise Invalid(
            f"{files}: `as` and `as-uid` take a line of text, and `as-groups` and `as-user-extra` lists of them."
        )
    return [(f"Impersonate-{name}", value) for name, each in values.items() for value in each]


def _proxy_of_environment(server: str) -> str | None:
    """As in kubectl, HTTPS_PROXY is not for this machine, nor for the hosts in NO_PROXY."""
    address = urlsplit(server)
    if address.hostname in ("localhost", "127.0.0.1", "::1") or not (proxy := _setting(f"{address.scheme}_proxy")):
        return None
    from kubernetes.client.rest import should_bypass_proxies

    return None if should_bypass_proxies(server, _setting("no_proxy")) else proxy


def _setting(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")
