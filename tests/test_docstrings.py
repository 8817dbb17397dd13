"""Every public callable says what it takes and gives, and shows an example."""

import inspect
import re

import tastemix as tm


def public_callables():
    """The exported functions, and the methods of `Fit`."""
    for owner, prefix in ((tm, "tm"), (tm.Fit, "Fit")):
        for name, value in inspect.getmembers(owner, inspect.isroutine):
            if not name.startswith("_"):
                takes_instance = inspect.isfunction(inspect.getattr_static(owner, name, None))
                yield f"{prefix}.{name}", value, owner is tm.Fit and takes_instance


def gaps(function, takes_instance):
    text, signature = inspect.getdoc(function) or "", inspect.signature(function)
    sections = dict(re.findall(r"^(\w+):\n((?:(?: .*)?\n)*)", text + "\n", re.MULTILINE))
    described = " ".join(re.findall(r"^ {4}(\S[^:]*):", sections.get("Args", ""), re.MULTILINE))
    arguments = list(signature.parameters)[takes_instance:]
    if missing := [name for name in arguments if name not in re.findall(r"\w+", described)]:
        yield f"Args ({', '.join(missing)})"
    gives_something = signature.return_annotation not in (None, "None")
    if gives_something and not {"Returns", "Yields"} & sections.keys():
        yield "Returns"
    if ">>> " not in sections.get("Examples", ""):
        yield "Examples"


def test_every_public_callable_has_its_arguments_its_result_and_an_example():
    found = {name: list(gaps(*rest)) for name, *rest in public_callables()}
    assert {"tm.fit", "Fit.assign"} <= found.keys()
    lacking = [f"{name} lacks {', '.join(parts)}" for name, parts in found.items() if parts]
    assert not lacking, "\n".join(lacking)
