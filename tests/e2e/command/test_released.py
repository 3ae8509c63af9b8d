"""What a release stored still opens, and what it answered is still in today's answer, which may have more.

tests/support/pin_release.py made the fixtures, and says how. Wording and layout are free to change; figures, columns,
JSON fields, commands, flags, variables and exported symbols are not. A wrong figure that was put right goes into
CORRECTED, with the reason.
"""

import csv
import io
import json
import re
import tarfile

import pytest

from tests.support import released
from tests.support.harness import LIBRARY, PROGRAMS
from tests.support.reproducing import compiler_settings

ANSWERS = {release: released.answers(release) for release in released.releases()}
# These must be there, with any value: sentences, the reader's release, and stacks, whose names come from its libc.
FREE = re.compile(
    r"/(warnings?|selection|rule|why_not|khook_version|stack)$"
    r"|^/notes$|^/findings/\d+/(headline|evidence|remedy|where)$"
)
# Patterns of "the command's arguments: the place in its answer".
CORRECTED = [
    # A figure over shapes of which compute bounds some and memory the others was called a share of one peak.
    r"--by name .*/efficiency was '(\d+%) of \w+ peak' and is '\1 of both peaks'",
    # Shares "of the run" were of the time from the first GPU work to the last, and not of the run's length.
    r"--by rank .*/busy_share was",
    r"/findings/\d+/share was",
    # Time inside CUDA's calls was part of a gap's time "outside CUDA".
    r"report triton .*/findings/0/cost_ns was 6251253 and is 6243589",
]


def cases(key):
    return [
        pytest.param(release, each, id=f"{release} {' '.join(each['arguments'])}")
        for release, answers in ANSWERS.items()
        for each in answers[key]
    ]


def differences(old, new, place="", compare_values=True):
    """The places at which `new` lacks or contradicts something in `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{place}/{key} is gone"
            elif not FREE.search(f"{place}/{key}"):
                yield from differences(value, new[key], f"{place}/{key}", compare_values)
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield f"{place} had {len(old)} entries and has {len(new)}"
        for index, pair in enumerate(zip(old, new)):
            yield from differences(*pair, f"{place}/{index}", compare_values)
    elif compare_values and old != new:
        yield f"{place} was {old!r} and is {new!r}"


def table_differences(old, new, compare_values=True):
    """Scripts count columns, so a new one may only come last."""
    old, new = (csv.DictReader(io.StringIO(text)) for text in (old, new))
    if new.fieldnames[: len(old.fieldnames)] != old.fieldnames:
        yield f"the columns were {old.fieldnames} and are {new.fieldnames}"
    yield from differences(list(old), list(new), compare_values=compare_values)


def line_differences(old, new):
    figures = (line for line in old.splitlines() if not line.startswith(("# HELP", "khook_warnings ")))
    yield from (f"{line!r} is gone" for line in set(figures) - set(new.splitlines()))


def without_new_tracks(answer):
    """A trace is one list, so a track that was added moves the events of the others."""
    if "traceEvents" not in answer:
        return answer
    tracks = {(event["pid"], event["tid"]) for event in answer["traceEvents"] if event.get("cat") == "step"}
    return {
        **answer,
        "traceEvents": [event for event in answer["traceEvents"] if (event["pid"], event["tid"]) not in tracks],
    }


def uncorrected(arguments, found):
    lines = (f"{' '.join(arguments)}: {difference}" for difference in found)
    return [line for line in lines if not any(re.search(pattern, line) for pattern in CORRECTED)]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folders = {release: tmp_path_factory.mktemp("released") for release in ANSWERS}
    for release, folder in folders.items():
        with tarfile.open(released.FOLDER / release / "stored.tar.xz") as archive:
            archive.extractall(folder)
    return {release: folder / "stored" for release, folder in folders.items()}


@pytest.mark.parametrize(("release", "question"), cases("questions"))
def test_the_answer_is_still_there(khook, stored, tmp_path, release, question):
    form, arguments, old = question["form"], question["arguments"], question["answer"]
    output = tmp_path / "answer"
    khook(*arguments, "-o", output, cwd=stored[release])
    new = released.database_as_json(output) if form == "sqlite" else output.read_text()
    assert new
    if form in ("json", "sqlite"):
        assert uncorrected(arguments, differences(json.loads(old), without_new_tracks(json.loads(new)))) == []
    elif form == "csv":
        assert uncorrected(arguments, table_differences(old, new)) == []
    elif form == "lines":
        assert uncorrected(arguments, line_differences(old, new)) == []


@pytest.mark.parametrize(("release", "measurement"), cases("measurements"))
def test_a_stored_capsule_or_call_runs_and_gives_the_same_fields(sim, stored, release, measurement):
    arguments, old = measurement["arguments"], measurement["answer"]
    variables = {**compiler_settings(sim.folder), "SIMGPU_PLUGIN": PROGRAMS / "libcapsule_bodies.so"}
    new = sim.khook(*arguments, cwd=stored[release], env=variables).stdout
    if arguments[-1] == "csv":
        assert list(table_differences(old, new, compare_values=False)) == []
    else:
        assert list(differences(json.loads(old), json.loads(new), compare_values=False)) == []


def interface(help_text):
    """Each flag, each of its listed choices, each variable with its default, and each format of `khook export`."""
    words = set(re.findall(r"^  ([a-z-]+)   ", help_text, re.MULTILINE))
    for flags, value in re.findall(r"^  (-[\w-]+(?:, --[\w-]+)?)( \S+)?", help_text, re.MULTILINE):
        words.update(flags.split(", "))
        words.update(f"{flags} {choice}" for choice in value.strip().split("|") if choice.islower())
    settings = re.findall(r"\((KHOOK_\w+)(?:, default ([^)]+))?\)", " ".join(help_text.split()))
    return words | {f"{variable}={default}" for variable, default in settings}


@pytest.mark.parametrize("release", ANSWERS)
def test_every_command_flag_choice_and_variable_is_still_there(khook, release):
    helps = ANSWERS[release]["help"]
    assert {"KHOOK_TIMER=auto", "--timer", "--timer events"} <= interface(helps["run"])
    for command, old in helps.items():
        assert interface(old) - interface(khook("help", command).stdout) == set(), command


@pytest.mark.parametrize("release", ANSWERS)
def test_the_library_exports_every_symbol(release):
    symbols = set(ANSWERS[release]["symbols"])
    assert "dlsym@GLIBC_2.34" in {symbol.replace("@@", "@") for symbol in symbols}
    assert symbols - set(released.exported_symbols(LIBRARY)) == set()


def test_the_comparison_allows_more_and_nothing_else():
    old = {"rows": [{"count": 3, "p50_ns": None}]}
    assert list(differences(old, {"rows": [{"count": 3, "p50_ns": None, "family": "f1"}], "steps": []})) == []
    assert list(differences(old, {"rows": [{"count": 4}]})) == [
        "/rows/0/count was 3 and is 4",
        "/rows/0/p50_ns is gone",
    ]
    assert list(differences(old, {"rows": []})) == ["/rows had 1 entries and has 0"]
    assert list(table_differences("a,b\n1,2\n", "a,b,c\n1,2,3\n")) == []
    assert len(list(table_differences("a,b\n1,2\n", "a,c,b\n1,3,2\n"))) == 1
    assert list(line_differences("x 1\ny 2\n", "z 0\nx 1\n")) == ["'y 2' is gone"]
