"""Model files of earlier formats, as the manifest and arrays of the present one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tastemix.messages import Notice

Manifest = dict[str, Any]
Arrays = dict[str, NDArray[Any]]


def to_format_3(manifest: Manifest, arrays: Arrays) -> tuple[Manifest, Arrays]:
    """Formats 1 and 2 list no arrays, so those that a file must hold follow from its model."""
    design, source, arrays = dict(manifest["design"]), manifest["source"], dict(arrays)
    prior, needed = _segment_prior(manifest)
    needed += ["shares", "coefficients"]
    if personal := manifest["model"] == "hierarchical":
        needed.append("covariance")
        if "covariance" in arrays:  # it stood once for each segment
            covariance = arrays["covariance"][0]
            no_covariates = {"shifts": covariance[:, :0], "moments": np.zeros((0, 0))}
            arrays |= {"covariance": covariance} | no_covariates
    if "errors.classical" in arrays and (personal or _had_clusters(manifest, arrays)):
        needed.append("errors.clustered")

    coding, constants, none = (design.pop(name) for name in ("coding", "constants", "none"))
    design["utility"] = {"items": len(manifest["items"][0]["values"]), "none": none}
    if coding:
        groups = _groups(coding, none, arrays.pop("attributes.groups", None), manifest["version"])
        design["utility"] = {
            "coding": coding,
            "constants": constants,
            "none": none,
            "groups": groups,
        }
        needed.append("item_terms")

    versions = {"errors": 1, "recommending": manifest["version"]}
    return manifest | {
        "design": design,
        "segment_prior": prior,
        "spread": "normal" if personal else "none",
        "source": source | {"notes": _notices(source["notes"])},
        "notes": _notices(manifest["notes"]),
        "parts": {(part := name.split(".")[0]): versions[part] for name in arrays if "." in name},
        "arrays": [*needed, *arrays],
    }, arrays


def _segment_prior(manifest: Manifest) -> tuple[str, list[str]]:
    """Its name, and its arrays besides the shares."""
    settings = manifest["settings"]
    if manifest["design"]["covariates"]:
        return "logit", ["slopes"]
    if manifest["model"] != "lda":
        return "free" if manifest["model"] == "plsa" else "constant", []
    if manifest["design"]["kind"] == "purchases" and settings and settings["prior"] is None:
        return "smoothed", ["alpha", "beta"]
    return "dirichlet", ["alpha"]


def _had_clusters(manifest: Manifest, arrays: Arrays) -> bool:
    """Whether there were surely people enough for clustered errors. BIC tells how many."""
    if manifest["source"]["options"].get("weight"):
        return False
    table = {column["name"]: column["values"] for column in manifest["selection"]}
    row = {name: values[table["chosen"].index(True)] for name, values in table.items()}
    log_people = (row["bic"] + 2 * row["log_likelihood"]) / max(row["parameters"], 1)
    return bool(log_people > np.log(max(len(arrays["errors.classical"]), 20) + 2))


def _groups(
    coding: Manifest, none: int | None, stored: NDArray[Any] | None, version: int
) -> list[int]:
    """Format 2 grouped 0/1 columns into attributes wherever there were two or more."""
    if stored is not None:
        return stored.tolist()
    names = [name for name in coding["levels"] if none is None or name != "none"]
    if version > 1 and sum(coding["ranges"].get(name) in ([0, 1], [-1, 1]) for name in names) > 1:
        raise ValueError("it has lost the array 'attributes.groups'")
    return list(range(len(names)))


def _notices(notes: list[str]) -> list[dict[str, Any]]:
    return [Notice("note", text).to_json() for text in notes]
