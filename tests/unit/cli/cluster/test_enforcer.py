import json

from reeval_cli.cluster.node import enforcer
from reeval_cli.cluster.node.rules import Pod


def test_a_pod_has_the_runtimes_address_until_the_api_shows_one(tmp_path, monkeypatch):
    monkeypatch.setattr(enforcer, "NETWORK_RESULTS", tmp_path)
    result = {"cniArgs": [["K8S_POD_UID", "new"]], "result": {"ips": [{"address": "10.244.0.7/22"}]}}
    (tmp_path / "pods-1-eth0").write_text(json.dumps(result))
    (tmp_path / "pods-2-eth0").write_text('{"cniArgs": [["K8S_POD')
    pods = {uid: Pod("default", {}, address, []) for uid, address in (("old", "10.244.0.2"), ("new", ""), ("next", ""))}

    assert [pod.address for pod in enforcer.with_addresses(pods)] == ["10.244.0.2", "10.244.0.7", ""]

    (tmp_path / "pods-2-eth0").write_text(json.dumps(result).replace("new", "next").replace(".7", ".8"))
    assert enforcer.with_addresses(pods)[2].address == "10.244.0.8"
