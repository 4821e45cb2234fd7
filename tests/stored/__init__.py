"""Where the files that commit 9d764d3 wrote are. README.md describes them."""

import json
from pathlib import Path

ROOT = Path(__file__).parent / "9d764d3"
MANIFESTS, SAVED, VOLUME = ROOT / "manifests", ROOT / "saved", ROOT / "volume"
NAMESPACE = "stored"
RECORDS = {path.parent.name: json.loads(path.read_bytes()) for path in sorted(SAVED.glob("*/record.json"))}
IDS = {name: record["id"] for name, record in RECORDS.items()}
