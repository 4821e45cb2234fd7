"""The volume and the manifests of commit 9d764d3, under today's operator."""

import io
import json
import subprocess
import tarfile

import pytest
import yaml

from reeval_operator.controller.kube import pod_diagnosis
from tests import stored
from tests.stored import IDS, MANIFESTS, RECORDS
from tests.support import faults
from tests.support.cluster import Run, until

OLD_IMAGE = {"name": "localhost/reeval-sandbox:1", "id": RECORDS["errors"]["attempts"][0]["imageID"]}


@pytest.fixture(scope="module")
def verified(release):
    return json.loads(release.reeval("verify", MANIFESTS / "verify.yaml", "--json", check=True).stdout)


def default_image_id(release):
    run = release.attempt("sleep 600")
    [image_id] = until(lambda: list(filter(None, map(pod_diagnosis.image_id, run.owned()))))
    release.kubectl("delete", "evalrun", run.name)
    return image_id


@pytest.fixture(scope="module")
def volume(release, verified):
    """Puts the runs on the volume. Only what belongs to a cluster changes: the namespace and the sandbox's image."""
    swaps = {
        f'"namespace": "{stored.NAMESPACE}"': f'"namespace": "{release.namespace}"',
        OLD_IMAGE["name"]: verified["environments"][0]["image"],
        OLD_IMAGE["id"]: default_image_id(release),
    }

    def moved(data):
        for old, new in swaps.items():
            data = data.replace(old.encode(), new.encode())
        return data

    packed, runs = io.BytesIO(), stored.VOLUME / "runs" / stored.NAMESPACE
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path in (path for path in runs.rglob("*") if not path.is_dir()):
            entry = tarfile.TarInfo(f"{release.namespace}/{path.relative_to(runs)}")
            if path.is_symlink():
                entry.type, entry.linkname = tarfile.SYMTYPE, str(path.readlink())
            data = b"" if path.is_symlink() else moved(path.read_bytes())
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    unpack = ["exec", "-i", "deployment/reeval-operator", "--", "tar", "-xmC", "/data/runs"]
    subprocess.run(["kubectl", "-n", release.namespace, *unpack], input=packed.getvalue(), check=True)
    yield moved
    faults.in_operator(release, f"cd /data/runs/{release.namespace} && rm -rf {' '.join(IDS.values())}")


def test_the_manifests_apply_unchanged(release, verified):
    assert verified["counts"] == RECORDS["verify"]["counts"]
    evalruns = json.loads((stored.ROOT / "evalruns.json").read_text())
    objects = [each | {"metadata": {"name": each["metadata"]["name"]}} for each in evalruns]
    for name in ("errors", "cancelled"):  # the others have fields that only the CLI reads
        objects += yaml.safe_load_all((MANIFESTS / f"{name}.yaml").read_text())
    listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    release.kubectl("apply", "--dry-run=server", "--validate=strict", "-f", "-", stdin=listing)


def test_the_runs_open_whole(release, volume, tmp_path):
    finished = {name: record for name, record in RECORDS.items() if "outcome" in record}
    served = {record["id"]: record for record in release.remote.records([each["id"] for each in finished.values()])}
    for record in finished.values():
        assert served[record["id"]] == json.loads(volume(json.dumps(record).encode()))
    for name in ("compare", "harness"):
        release.reeval("show", IDS[name], "-o", tmp_path / name, check=True)
        for path in (stored.SAVED / name).glob("attempts/*/*"):
            assert (tmp_path / path.relative_to(stored.SAVED)).read_bytes() == path.read_bytes()


def test_the_runs_can_be_retried_with_a_cache_that_has_lost_their_snapshots(release, volume):
    release.apply(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "late"}, "data": {"word": "hello"}},
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "signal"}, "stringData": {"key": "go-ahead-now"}},
    )
    started = {
        name: release.reeval("retry", IDS[name], "--detach", "--json", check=True) for name in ("errors", "cancelled")
    }
    for name, done in started.items():
        before, after = RECORDS[name], Run(release, json.loads(done.stdout)["name"]).wait().record
        assert (after["outcome"], after["counts"]["passed"]) == ("pass", before["counts"]["total"]), after
        assert [attempt["id"] for attempt in after["attempts"]] == [attempt["id"] for attempt in before["attempts"]]
        kept = json.loads(volume(json.dumps(before["attempts"][0]).encode()))
        assert kept.items() <= after["attempts"][0].items()


def test_a_damaged_record_harms_no_other_and_a_lost_one_is_told_at_once(release, volume, verified):
    runs = f"/data/runs/{release.namespace}"
    faults.in_operator(release, f"truncate -s 200 {runs}/{IDS['retry']}/record.json; rm -r {runs}/{verified['id']}")
    damaged = release.reeval("show", IDS["retry"])
    assert damaged.returncode == 3 and "damaged" in damaged.stderr, damaged.stderr
    found = release.reeval("query", "SELECT id FROM runs", "--json", check=True)
    assert {"id": IDS["compare"]} in json.loads(found.stdout) and IDS["retry"] in found.stderr
    lost = release.reeval("show", verified["name"], timeout=30)
    assert lost.returncode == 3 and "volume has lost its record" in lost.stderr, lost.stderr
