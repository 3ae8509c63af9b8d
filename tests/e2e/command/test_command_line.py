"""Paths, usage, output and help: what every command shares."""

import json
import os
import re
import subprocess

import pytest

from tests.support import recordings
from tests.support.harness import KHOOK, LIBRARY, ROOT, clean_environment
from tests.support.recordings import Recording, model


def one_line(result, text):
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1
    assert text in result.stderr


@pytest.mark.parametrize(
    "command", [["report"], ["export", "shapes"], ["show", "k123"], ["top"], ["stop"], ["mark", "m"]]
)
def test_a_wrong_path_gets_one_line(khook, tmp_path, command):
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").write_text("no profile")
    for path in ["absent", "empty", "notes.txt"]:
        one_line(khook(*command, path, status=1), path)
    one_line(khook(*command, status=1), "./khook-out")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"KHOO", "damaged or cut"),
        (b"x" * 99, "not a recording"),
        (model().bytes(version=2), "newer"),
    ],
    ids=["empty", "cut", "foreign", "newer"],
)
def test_an_unreadable_recording_is_refused_alone_and_left_out_among_others(khook, tmp_path, content, cause):
    (tmp_path / "bad.khook").write_bytes(content)
    one_line(khook("report", "bad.khook", status=1), cause)
    one_line(khook("report", ".", status=1), cause)
    model().write(tmp_path / "good.khook")
    summary = json.loads(khook("report", ".", "--format", "json").stdout)
    assert summary["coverage"]["executions"] == 33
    assert cause in summary["warnings"][0]


def test_unknown_records_are_skipped(khook, tmp_path):
    made = model()
    made.definitions.insert(3, recordings.record(40, 1, b"from a later release"))
    summary = json.loads(khook("report", made.write(tmp_path / "a.khook"), "--format", "json").stdout)
    assert (summary["coverage"]["executions"], summary["warnings"]) == (33, [])


def test_an_output_folder_means_its_latest_run(khook, tmp_path):
    out = tmp_path / "khook-out"
    for age, name in enumerate(["newer", "older"]):
        path = model(title=name, start_ns=9 - age).write(out / name / "a.khook")
        os.utime(path, (99 - age, 99 - age))
    assert khook("report").stdout.startswith("khook: newer")
    (out / "latest").symlink_to("older")
    assert khook("report").stdout.startswith("khook: older")
    assert khook("report", env={"KHOOK_OUT": out / "newer"}).stdout.startswith("khook: newer")
    rows = json.loads(khook("list", "--format", "json").stdout)["rows"]
    assert [(row["run"], row["processes"], row["state"]) for row in rows] == [
        ("older", 1, "exit"),
        ("newer", 1, "exit"),
    ]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("reprot", "not a command"),
        ("report --bye", "--bye is not an option"),
        ("report --by colour", "is one of bucket|"),
        ("report --top", "needs a value"),
        ("report --top -1", "whole number"),
        ("report --filter (", "not a regular expression"),
        ("report --eager=1", "takes no value"),
        ("report --eager --graph g123", "exclude each other"),
        ("report --peak-gbps nan", "takes a number"),
        ("export pdf", "not a format"),
        ("show", "expected ID"),
        ("lib-path extra", "unexpected 'extra'"),
        ("mark a/b", "no '/'"),
        ("run", "expected"),
        ("run --timer sundial true", "auto|cupti|events"),
        ("run --timeline 3parsecs true", "a size such as"),
        ("run --rules absent true", "absent"),
    ],
)
def test_wrong_usage(khook, words, cause):
    one_line(khook(*words.split(), status=2), cause)


def test_output_file(khook, tmp_path):
    path = model().write(tmp_path / "a.khook")
    assert khook("report", path, "-o", "summary.JSON").stdout == ""
    written = (tmp_path / "summary.JSON").read_text()
    assert json.loads(written)["format"] == 1
    khook("report", "absent", "-o", "summary.JSON", status=1)
    assert (tmp_path / "summary.JSON").read_text() == written
    one_line(khook("report", ".", "-o", path, status=1), "is a profile")
    one_line(khook("report", path, "-o", "absent/file", status=1), "cannot write absent/file")
    one_line(khook("report", path, "-o", "/dev/full", status=1), "No space left")


@pytest.mark.parametrize("setup", ["", "trap '' PIPE;"])
def test_a_reader_that_leaves_early_gets_no_complaint(tmp_path, setup):
    made = Recording()
    for number in range(1500):
        made.kernel(f"kernel_{number}_{'x' * 60}", 1, 5)
    script = f'{setup} "$0" report --by kernel "$1" | head -n 1'
    result = subprocess.run(
        ["sh", "-c", script, KHOOK, made.write(tmp_path / "a.khook")], capture_output=True, text=True
    )
    assert (result.stdout.split()[:2], result.stderr) == (["id", "kernel"], "")


@pytest.mark.parametrize(("variables", "colored"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_only_on_a_willing_terminal(khook, tmp_path, variables, colored):
    path = model().write(tmp_path / "a.khook")
    environment = {"TERM": "xterm", "NO_COLOR": None, **variables}
    screen, terminal = os.openpty()
    subprocess.run(
        [KHOOK, "report", "--by", "bucket", path], stdout=terminal, env=clean_environment(environment), check=True
    )
    assert (b"\x1b[" in os.read(screen, 4096)) == colored
    os.close(screen)
    os.close(terminal)
    assert "\x1b" not in khook("report", path, env=environment).stdout


def test_version_and_library(khook):
    assert re.fullmatch(r"khook \d+\.\d+\.\d+\n", khook("--version").stdout)
    assert khook("lib-path").stdout == f"{LIBRARY.resolve()}\n"


def test_help_and_docs_agree(khook):
    commands = re.findall(r"^  ([a-z-]+)", khook("--help").stdout.partition("commands:")[2], re.M)
    assert {"run", "report", "show", "export", "top", "start", "stop", "mark", "list", "lib-path"} <= set(commands)
    assert "finish" not in commands
    manual = "".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))
    for command in commands:
        text = khook(command, "--help").stdout
        assert text == khook("help", command).stdout
        assert max(map(len, text.splitlines())) <= 100
        assert f"khook {command}" in (ROOT / "docs/reference/commands.md").read_text()
        for flag in re.findall(r"^  (?:-o, )?(--[\w-]+)", text.partition("\noptions:\n")[2], re.M):
            assert flag in manual, f"{flag} of khook {command} is in no page of docs/"


def test_run_has_a_flag_for_each_setting(khook):
    settings = re.findall(r'"(KHOOK_\w+)", "([\w-]+)"', (ROOT / "common/settings.h").read_text())
    text = khook("run", "--help").stdout
    assert settings
    for variable, flag in settings:
        assert f"  --{flag} " in text
        assert variable in text


def test_the_docs_name_every_key_of_the_json(khook, tmp_path):
    path = model().write(tmp_path / "a.khook")
    page = (ROOT / "docs/reference/json.md").read_text()
    summary = json.loads(khook("report", path, "--format", "json").stdout)
    del summary["findings"]
    operator = json.loads(khook("export", "shapes", path).stdout)["operators"][0]
    objects = [summary, summary["coverage"], operator, operator["kernels"][0]]
    objects += [rows[0] for rows in summary.values() if isinstance(rows, list) and rows]
    assert [key for item in objects for key in item if f"`{key}`" not in page] == []


def test_an_extension_that_is_no_format_gets_a_word(khook, tmp_path):
    model().write(tmp_path / "run/a.khook")
    assert "'xlsx' is none of" in khook("report", "run", "-o", "out.xlsx").stderr
    assert "'html' is none of" in khook("diff", "run", "run", "-o", "out.html").stderr
    for quiet in ["out.txt"], ["out.JSON"], ["./out"], ["out.xlsx", "--format", "csv"]:
        assert khook("report", "run", "-o", *quiet).stderr == ""
