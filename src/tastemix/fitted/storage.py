"""The model file: a zip of `.npy` arrays and a JSON manifest. Nothing in it is ever executed."""

import json
import math
import os
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.data import Labels, Source
from tastemix.errors import InputError
from tastemix.files import replacing
from tastemix.fitted.estimate import Design, Estimate
from tastemix.likelihoods.coding import Coding
from tastemix.likelihoods.covariates import Covariates
from tastemix.models import MODELS
from tastemix.models.base import Parameters

FORMAT = 2
_MANIFEST = "manifest.json"
_PLAIN = ("model", "described", "settings", "criterion")
_NUMBERS = [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64, 128)]
_NUMBERS += ["Float32", "Float64"]
_TYPES = {name: getattr(pl, name) for name in (*_NUMBERS, "Boolean", "Date", "String")}
_TYPES |= {str(time): time for time in (pl.Datetime("ms"), pl.Datetime("us"), pl.Datetime("ns"))}


def save(estimate: Estimate, path: str | os.PathLike[str]) -> None:
    """Write atomically. The same model always gives the same bytes."""
    manifest = {name: getattr(estimate, name) for name in _PLAIN} | {
        "format": "tastemix",
        "version": FORMAT,
        "design": asdict(estimate.design),
        "source": asdict(estimate.source),
        "notes": estimate.notes,
        "names": estimate.names,
        "items": _columns(estimate.items.values.to_frame("item")),
        "catalogue": None if estimate.catalogue is None else _columns(estimate.catalogue),
        "selection": _columns(estimate.selection),
    }
    arrays = vars(estimate.parameters) | {"item_terms": estimate.item_terms} | estimate.extras
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, default=str))
        for name, array in arrays.items():
            if array is not None:
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Estimate:
    """Read a model, or refuse the file by name."""
    try:
        stream = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Cannot open the model {path}: {error.strerror}.") from error
    try:
        with stream, zipfile.ZipFile(stream) as archive:
            # Members are stored as they are, so none can unpack to more than the file's own size.
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("it is compressed")
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["version"] > FORMAT:
                raise InputError(
                    f"{path} was saved by a newer tastemix, in format {manifest['version']}; this "
                    f"one reads up to format {FORMAT}. Upgrade tastemix to open it."
                )
            names = [name for name in archive.namelist() if name != _MANIFEST]
            arrays = {name.removesuffix(".npy"): _array(archive, name) for name in names}
        if manifest["version"] < 2:
            arrays |= _no_partners(arrays)
        return _checked(_estimate(manifest, arrays))
    except InputError:
        raise
    except Exception as error:  # a damaged zip, JSON or array can raise nearly anything
        named_as_one = Path(path).suffix.lower() == ".tmx"
        advice = "Restore it, or fit again" if named_as_one else "Give the model first, then data"
        raise InputError(
            f"{path} is damaged, or is not a tastemix model ({error}). {advice}."
        ) from error


def _no_partners(arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Format 2 gave the recommender partners, as its sixth signal. Earlier ones get empty lists."""
    if (links := arrays.get("recommending.links")) is None:
        return {}
    return {
        "recommending.partners": np.full_like(links, -1),
        "recommending.bonds": np.zeros(links.shape, np.float32),
        "recommending.weights": np.insert(arrays["recommending.weights"], 5, 0, axis=2),
    }


def _array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    """The shape is checked against the bytes that are there, before any memory is set aside."""
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(member)
        values = np.frombuffer(bytearray(member.read()), dtype)
    if len(values) != math.prod(shape):
        raise ValueError(f"{name} has the wrong size")
    return values.reshape(shape, order="F" if fortran else "C")


def _estimate(manifest: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Estimate:
    design, source = manifest["design"], manifest["source"]
    if coding := design["coding"]:
        design["coding"] = Coding(**coding)
    if covariates := design["covariates"]:
        design["covariates"] = Covariates(Coding(**covariates["coding"]), covariates["means"])
    return Estimate(
        **{name: manifest[name] for name in _PLAIN},
        design=Design(**design),
        source=Source(**source | {"notes": tuple(source["notes"])}),
        notes=tuple(manifest["notes"]),
        names=manifest["names"] and tuple(manifest["names"]),
        items=Labels(_frame(manifest["items"])["item"]),
        catalogue=manifest["catalogue"] and _frame(manifest["catalogue"]),
        selection=_frame(manifest["selection"]),
        item_terms=arrays.pop("item_terms", None),
        parameters=Parameters(**{name: array for name, array in arrays.items() if "." not in name}),
        extras={name: array for name, array in arrays.items() if "." in name},
    )


def _checked(estimate: Estimate) -> Estimate:
    """The kernels trust these shapes."""
    design, segments = estimate.design, estimate.segments
    terms = len(estimate.items) if design.coding is None else len(design.coding.terms)
    slopes = 0 if design.covariates is None else 1 + len(design.covariates.coding.terms)
    shapes = {"coefficients": (terms,), "covariance": (terms, terms), "slopes": (slopes,)}
    for name, array in vars(estimate.parameters).items():
        shape = (segments, *shapes.get(name, ()))
        if array is not None and (array.shape != shape or not np.isfinite(array).all()):
            raise ValueError(f"its {name} do not fit the rest")
    known = estimate.model in MODELS[design.kind]
    if not known or estimate.weights.shape[1] != len(estimate.items):
        raise ValueError("its parts do not fit together")
    return estimate


def _columns(frame: pl.DataFrame) -> list[dict[str, Any]]:
    """Numbers, booleans and dates keep their type. Anything else becomes text."""
    columns = []
    for column in frame:
        kept = column
        if str(column.dtype) not in _TYPES:  # as `Labels.find` spells it
            kept = pl.Series([v if v is None else str(v) for v in column], dtype=pl.String)
        values = kept.to_physical().to_list()
        columns.append({"name": column.name, "type": str(kept.dtype), "values": values})
    return columns


def _frame(columns: list[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(c["name"], c["values"], _TYPES[c["type"]]) for c in columns])
