"""Every example in the README and the manual runs, and prints what it shows."""

import doctest
import re
import subprocess
import sys

import pytest

import distkit as dk
from tests.manual import PAGES, ROOT, blocks


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        else:
            example = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, clear_globs=False).failed == 0
            names = example.globs
    for target in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / target).exists()


@pytest.mark.parametrize(("script", "figures"), [("tour.py", 4), ("gallery.py", 1)])
def test_example(script, figures, tmp_path):
    command = [sys.executable, "-W", "error", ROOT / "docs/examples" / script, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert len(list(tmp_path.glob("*.png"))) == figures


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^::: distkit\.(\w+)$", (ROOT / "docs/api.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(dk.__all__)
