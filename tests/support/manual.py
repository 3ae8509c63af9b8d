"""Reads the README and the pages under docs/: their khook commands, links and headings."""

import re
import shlex
from typing import NamedTuple

from tests.support.harness import ROOT

INDEX = ROOT / "docs/README.md"
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
SHELL_OPERATOR = re.compile(r"[|&;()<>]+")


class Command(NamedTuple):
    page: str
    settings: dict[str, str]  # the assignments in front of it
    words: list[str]  # after "khook"
    in_block: bool  # and not in a sentence or a table

    def __str__(self):
        return f"{self.page}: khook {' '.join(self.words)}"


def prose_of(page):
    return FENCED.sub("", page.read_text())


def split_shell(line):
    """The simple commands of a line, those inside $(...) and a quoted remote command too."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:  # a sample of output, with an apostrophe in it
        tokens = line.split()
    commands = [[]]
    for token in tokens:
        if SHELL_OPERATOR.fullmatch(token):
            commands.append([])
        elif "khook " in token:
            commands = [*split_shell(token), *commands]
        else:
            commands[-1].append(token)
    return commands


def commands_in_line(page, line, in_block):
    for words in split_shell(line):
        at = next((i for i, word in enumerate(words[:-1]) if re.fullmatch(r"([^=]*/)?khook", word)), None)
        if at is None or words[at - 1] == "--entrypoint" or not re.fullmatch(r"[a-z-]+", words[at + 1]):
            continue
        settings = dict(word.split("=", 1) for word in words[:at] if re.match(r"KHOOK_\w+=", word))
        yield Command(page.name, settings, words[at + 1 :], in_block)


def commands_in(page):
    for language, block in FENCED.findall(page.read_text()):
        for line in block.replace("\\\n", " ").splitlines() if language in ("", "sh", "console") else []:
            yield from commands_in_line(page, line, True)
    for span in re.findall(r"`([^`]+)`", prose_of(page)):
        yield from commands_in_line(page, " ".join(span.replace("\\|", "/").split()), False)


def links_in(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "code", prose_of(page)))


def files_linked_from(page):
    return {(page.parent / link.partition("#")[0]).resolve() for link in links_in(page)}


def anchors_in(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)$", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
