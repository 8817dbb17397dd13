"""A Griffe extension that documents `scores = studies.scores` in a class body as a method."""

import inspect

import griffe

import tastemix as tm


class BoundFunctions(griffe.Extension):
    """The running class says which function a name holds, and the source gives its signature."""

    def on_package(self, *, pkg, **_):
        if pkg.name != tm.__name__:
            return
        source = pkg.modules_collection
        for owner in filter(inspect.isclass, (getattr(tm, name) for name in tm.__all__)):
            documented = source[_path(owner)]
            for name, member in list(documented.members.items()):
                value = vars(owner).get(name)
                if inspect.isfunction(value) and not member.is_alias and member.is_attribute:
                    documented.set_member(name, _as_method(member, source[_path(value)]))


def _path(value):
    return f"{value.__module__}.{value.__qualname__}"


def _as_method(attribute, function):
    """The function under the attribute's name, without the parameter that takes the instance."""
    method = griffe.Function(
        attribute.name,
        lineno=attribute.lineno,
        parameters=griffe.Parameters(*list(function.parameters)[1:]),
        returns=function.returns,
    )
    method.docstring = function.docstring
    return method
