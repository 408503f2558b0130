"""Every example in a docstring runs, and every public name documents its parameters and has an example."""

import doctest
import importlib
import inspect
import pkgutil
import re

import numpy as np
import pytest

import distkit as dk

MODULES = [dk, *(importlib.import_module(found.name) for found in pkgutil.walk_packages(dk.__path__, "distkit."))]
EXAMPLES = {test.name: test for module in MODULES for test in doctest.DocTestFinder().find(module) if test.examples}
SECTIONS = ("Parameters", "Attributes")


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name):
    example = EXAMPLES[name]
    example.globs = {"dk": dk, "np": np, "__name__": "__main__"}  # and nothing that its module imports
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed == 0


def public():
    """Each class and function, and each method and property that such a class defines itself."""
    found = {name: getattr(dk, name) for name in dk.__all__}
    for module in (dk.plot, dk.testing):
        own = {name: value for name, value in vars(module).items() if inspect.getmodule(value) is module}
        found |= {f"{module.__name__.removeprefix('distkit.')}.{name}": value for name, value in own.items()}
    for name, value in found.items():
        if name.rpartition(".")[2].startswith("_") or not (inspect.isclass(value) or inspect.isfunction(value)):
            continue  # a module, a type alias or a validator
        yield name, value
        for attribute, member in vars(value).items() if inspect.isclass(value) else ():
            member = getattr(member, "__func__", member)
            if not attribute.startswith("_") and (inspect.isfunction(member) or isinstance(member, property)):
                yield f"{name}.{attribute}", member


PUBLIC = dict(public())


def parameters(value):
    """Those that a docstring must list. Every distribution takes `inverter`, which its base class documents."""
    if isinstance(value, property) or (inspect.isclass(value) and not inspect.isfunction(value.__init__)):
        return set()
    names = set(inspect.signature(value.__init__ if inspect.isclass(value) else value).parameters) - {"self", "cls"}
    if value in (dk.Fit, dk.Estimate):  # only `fit` and `estimate` make them, so their private fields are no arguments
        return names - {field.alias for field in value.__attrs_attrs__ if field.name.startswith("_")}
    is_subclass = inspect.isclass(value) and issubclass(value, dk.Distribution) and value is not dk.Distribution
    return names - {"inverter"} if is_subclass else names


def documented(text):
    """The names that head an entry under Parameters or Attributes."""
    parts = re.split(r"^(\w+)\n-{3,}\n", text, flags=re.MULTILINE)
    body = "".join(body for title, body in zip(parts[1::2], parts[2::2], strict=True) if title in SECTIONS)
    heads = re.findall(r"^(\S[^:\n]*?)(?: : .*)?\n    \S", body, flags=re.MULTILINE)
    return {name.strip("* ") for head in heads for name in head.split(",")}


def test_the_names_are_found():
    assert {"Normal", "fit", "Fit.aic", "GaussianCopula.from_kendall", "plot.qq", "testing.check"} <= PUBLIC.keys()
    assert {"distkit.families.normal.Normal", "distkit.fitting.likelihood.Fit.aic"} <= EXAMPLES.keys()
    assert parameters(dk.Normal) == {"mu", "sigma", "generator"}


@pytest.mark.parametrize("name", PUBLIC)
def test_has_an_example_and_documents_each_parameter(name):
    text = inspect.cleandoc(PUBLIC[name].__doc__ or "")  # its own, since `inspect.getdoc` would inherit one
    assert re.search(r"^Examples\n-{8}\n(.*\n)*>>> ", text, flags=re.MULTILINE), "no example"
    assert parameters(PUBLIC[name]) - documented(text) == set()
