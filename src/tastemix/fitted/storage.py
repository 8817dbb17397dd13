"""The model file: a zip of `.npy` arrays and a JSON manifest. Nothing in it is ever executed."""

import json
import math
import os
import zipfile
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Floats
from tastemix.data import Labels, Source
from tastemix.errors import InputError, listed
from tastemix.files import replacing
from tastemix.fitted import migrations
from tastemix.fitted.estimate import Design, Estimate, Part
from tastemix.messages import Notice
from tastemix.models.parameters import Parameters
from tastemix.models.places import PLACES
from tastemix.models.priors import PRIORS
from tastemix.models.spreads import SPREADS
from tastemix.utility import stored_utility
from tastemix.utility.coding import Coding
from tastemix.utility.covariates import Covariates

FORMAT = 3
_MANIFEST = "manifest.json"
_PLAIN = ("described", "settings", "criterion")
_NUMBERS = [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64, 128)]
_NUMBERS += ["Float32", "Float64"]
_TYPES = {name: getattr(pl, name) for name in (*_NUMBERS, "Boolean", "Date", "String")}
_TYPES |= {str(time): time for time in (pl.Datetime("ms"), pl.Datetime("us"), pl.Datetime("ns"))}


def save(estimate: Estimate, path: str | os.PathLike[str]) -> None:
    """Write atomically. The same model always gives the same bytes."""
    design, parameters, catalogue = estimate.design, estimate.parameters, estimate.catalogue
    utility, arrays = design.utility.to_stored()
    arrays |= parameters.arrays()
    for part in estimate.parts:
        arrays |= {f"{part.name}.{name}": array for name, array in part.to_arrays().items()}
    if faulty := _not_finite(arrays):
        raise InputError(f"Cannot save {path}: the model's {listed(faulty)} are not all finite.")
    manifest = {name: getattr(estimate, name) for name in _PLAIN} | {
        "format": "tastemix",
        "version": FORMAT,
        "model": estimate.model_name,
        "segment_prior": parameters.segment_prior.name,
        "spread": parameters.spread.name,
        "places": parameters.places.name,
        "design": vars(design)
        | {"utility": utility, "covariates": design.covariates and asdict(design.covariates)},
        "source": vars(estimate.source) | {"notes": _notices(estimate.source.notes)},
        "notes": _notices(estimate.notes),
        "names": estimate.names,
        "items": _columns(estimate.items.values.to_frame("item")),
        "catalogue": None if catalogue is None else _columns(catalogue),
        "selection": _columns(estimate.selection),
        "parts": {part.name: part.version for part in estimate.parts},
        "arrays": list(arrays),
    }
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, default=str))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def _notices(notes: Iterable[Notice]) -> list[dict[str, Any]]:
    return [note.to_json() for note in notes]


def load(path: str | os.PathLike[str], kinds: Iterable[type[Part]]) -> Estimate:
    """Read a model whole, or refuse the file by name. Its parts may be of these `kinds`."""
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
        if manifest["version"] < FORMAT:
            manifest, arrays = migrations.to_format_3(manifest, arrays)
        return _with_parts(_estimate(manifest, arrays), manifest["parts"], arrays, kinds)
    except InputError:
        raise
    except Exception as error:  # a damaged zip, JSON or array can raise nearly anything
        named_as_one = Path(path).suffix.lower() == ".tmx"
        advice = "Restore it, or fit again" if named_as_one else "Give the model first, then data"
        raise InputError(
            f"{path} is damaged, or is not a tastemix model ({error}). {advice}."
        ) from error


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
    if odd := sorted(arrays.keys() ^ set(manifest["arrays"])):
        raise ValueError(f"it has lost or gained the array {listed(odd)}")
    if faulty := _not_finite(arrays):
        raise ValueError(f"its {listed(faulty)} are not all finite")
    given, source = manifest["design"], manifest["source"]
    if covariates := given["covariates"]:
        given["covariates"] = Covariates(Coding(**covariates["coding"]), covariates["means"])
    design = Design(**given | {"utility": stored_utility(given["utility"], arrays)})
    estimate = Estimate(
        **{name: manifest[name] for name in _PLAIN},
        model_name=manifest["model"],
        design=design,
        source=Source(**source | {"notes": tuple(map(Notice.from_json, source["notes"]))}),
        notes=tuple(map(Notice.from_json, manifest["notes"])),
        names=manifest["names"] and tuple(manifest["names"]),
        items=Labels(_frame(manifest["items"])["item"]),
        catalogue=manifest["catalogue"] and _frame(manifest["catalogue"]),
        selection=_frame(manifest["selection"]),
        parameters=_parameters(manifest, design, arrays),
    )
    model, places = design.model_class(estimate.model_name), estimate.parameters.places
    held = manifest["spread"] != "none", places.name != "same", len(estimate.items)
    if (model.personal, model.stops, estimate.weights.shape[1]) != held:
        raise ValueError("its parts do not fit together")
    return estimate


def _parameters(manifest: dict[str, Any], design: Design, arrays: dict[str, Floats]) -> Parameters:
    """The kernels trust these shapes."""
    segments, terms = len(arrays["shares"]), design.utility.size
    prior, spread = PRIORS[manifest["segment_prior"]], SPREADS[manifest["spread"]]
    places, lengths = PLACES[manifest.get("places", "same")], len(arrays.get("lengths", ()))

    def shaped(shapes: dict[str, tuple[int, ...]]) -> dict[str, Any]:
        if odd := [name for name, shape in shapes.items() if not _fits(arrays[name], shape)]:
            raise ValueError(f"its {listed(odd)} do not fit the rest")
        return {name: arrays[name] for name in shapes}

    if lengths and not (np.diff([0, *arrays["lengths"], terms + 1]) > 0).all():
        raise ValueError("its lengths do not fit the rest")
    return Parameters(
        shaped({"coefficients": (segments, terms)})["coefficients"],
        prior(**shaped(prior.shapes(segments, len(design.covariate_terms)))),
        spread(**shaped(spread.shapes(terms, len(design.covariate_terms)))),
        places(**shaped(places.shapes(segments, terms, lengths))),
    )


def _fits(array: Floats, shape: tuple[int, ...]) -> bool:
    return array.ndim == len(shape) and all(
        wanted in (-1, length) for wanted, length in zip(shape, array.shape, strict=True)
    )


def _with_parts(
    estimate: Estimate,
    versions: dict[str, int],
    arrays: dict[str, NDArray[Any]],
    kinds: Iterable[type[Part]],
) -> Estimate:
    known = {kind.name: kind for kind in kinds}
    for name, version in versions.items():
        if name not in known or version > known[name].version:
            raise ValueError(f"its part {name!r} needs a newer tastemix")
        own = {k.removeprefix(f"{name}."): v for k, v in arrays.items() if k.startswith(f"{name}.")}
        estimate = estimate.with_part(known[name].from_arrays(own, version, estimate))
    return estimate


def _not_finite(arrays: dict[str, NDArray[Any]]) -> list[str]:
    return [k for k, v in arrays.items() if v.dtype.kind == "f" and not np.isfinite(v).all()]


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
