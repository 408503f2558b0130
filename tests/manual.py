"""Write each page's examples as one program, for a type checker: python -m tests.manual FOLDER"""

import doctest
import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    """The language and the text of each example."""
    return re.findall(r"```(python|pycon)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def as_program(page):
    def sources(code):
        return "".join(example.source for example in doctest.DocTestParser().get_examples(code))

    return "\n".join(code if language == "python" else sources(code) for language, code in blocks(page))


if __name__ == "__main__":
    from tests.test_types import PROGRAM

    for name, text in {"types": PROGRAM, **{page.stem: as_program(page) for page in PAGES}}.items():
        (Path(sys.argv[1]) / f"page_{name}.py").write_text(text, encoding="utf-8")
