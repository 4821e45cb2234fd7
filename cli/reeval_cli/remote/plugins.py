"""Runs a kubeconfig's `exec` or `auth-provider` login, through the client library."""

# The subclass here inherits methods that the client library leaves untyped.
# mypy: disable-error-code="no-untyped-call"

import logging
import os
from pathlib import Path
from typing import Any

from kubernetes.client import Configuration
from kubernetes.config import ConfigException, kube_config

from reeval_cli.remote.kubeconfig import Login
from reeval_operator.errors import InfraError


def login(files: list[Path], context: str) -> Login:
    configuration: Any = Configuration()
    try:
        merged = kube_config.KubeConfigMerger(os.pathsep.join(map(str, files)))
        loader = _Loader(merged.config, context, config_base_path=None, config_persister=merged.save_changes)
        loader.load_and_set(configuration)
    except ConfigException as error:
        raise InfraError("LoginFailed", f"the kubeconfig's login failed: {error}. Log in again.") from None
    parts = filter(None, (configuration.cert_file, configuration.key_file))
    return Login(
        lambda: next((str(each["value"]) for each in configuration.auth_settings().values()), ""),
        b"\n".join(Path(part).read_bytes() for part in parts),
    )


class _Loader(kube_config.KubeConfigLoader):
    """Stops when the login command fails. The library would log that, and go on without the credential."""

    def _load_from_exec_plugin(self) -> bool:
        if not (command := dict(self._user.value if self._user else {}).get("exec")):
            return False
        causes: list[str] = []

        def keep(entry: logging.LogRecord) -> bool:
            causes.append(entry.getMessage().removeprefix("exec: ").rstrip("."))
            return False

        logging.root.addFilter(keep)
        try:
            if super()._load_from_exec_plugin():
                return True
        finally:
            logging.root.removeFilter(keep)
        raise InfraError(
            "LoginFailed",
            f"the kubeconfig's login command `{command.get('command', '')}` failed: {'; '.join(causes)}. "
            + (command.get("installHint") or "Check that it is installed, and log in to the cluster again."),
        )
