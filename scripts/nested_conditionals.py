"""Names each `?:` in C sources that has another in its condition or in a branch, and fails if there is one.

It reads the text as written, so a macro that hides a `?:`, such as MAX, is no nesting, and a macro's body is checked.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

TOKEN = re.compile(
    r"""
      /\*.*?\*/ | //[^\n]* | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*'    # comments and literals, which count for nothing
    | [=!<>]= | \\\n | \n | \#
    | \breturn\b | [][(){}?,;=]
    """,
    re.VERBOSE | re.DOTALL,
)


@dataclass
class Expression:
    """The expression being read at one depth of brackets."""

    is_conditional: bool = False
    holds_conditional: bool = False
    bracket_had_conditional: bool = False

    def end(self) -> None:
        self.is_conditional = self.holds_conditional = False


def nested_offsets(text: str) -> Iterator[int]:
    levels = [Expression()]
    in_directive = False
    for match in TOKEN.finditer(text):
        token, current = match[0], levels[-1]
        if token == "?":
            if current.holds_conditional or any(level.is_conditional for level in levels):
                yield match.start()
            current.is_conditional = current.bracket_had_conditional = True
        elif token in ("(", "[", "{"):
            levels.append(Expression())
        elif token in (")", "]", "}") and len(levels) > 1:
            if levels.pop().bracket_had_conditional and token != "}":
                levels[-1].holds_conditional = levels[-1].bracket_had_conditional = True
        elif token in (",", ";", "=", "return"):
            current.end()
        elif token == "#":
            in_directive = True
        elif token == "\n" and in_directive:
            in_directive = False
            current.end()


def main(paths: list[str]) -> int:
    status = 0
    for path in paths:
        text = Path(path).read_text()
        for line in sorted({text.count("\n", 0, offset) + 1 for offset in nested_offsets(text)}):
            print(f"{path}:{line}: a nested ?: (write plain branches, or name the inner one)")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
