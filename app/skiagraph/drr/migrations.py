"""What saved radiographs need to keep their meaning."""

from typing import Any

from skiagraph.volume.migrations import labels_from_version_1, reading_from_version_1


def from_version_1(params: dict[str, Any], options: dict[str, Any] | None) -> None:
    reading_from_version_1(options)
    if params.get("energy") is not None:
        params["split_bone"] = False
    if params.get("label_file"):
        params["label_options"] = labels_from_version_1()
