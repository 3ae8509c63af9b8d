"""The manual page and the shell completions know every command and flag that the help lists."""

import re
import shlex
import subprocess

import pytest

from tests.support.harness import BUILD, run_khook

SHARE = BUILD / "share"


@pytest.fixture(scope="module")
def flags_by_command():
    listed = run_khook("help").stdout.partition("commands:")[2]
    names = re.findall(r"^  ([a-z-]+)", listed, re.M)
    assert "lib-path" in names
    options = {name: run_khook("help", name).stdout.partition("\noptions:\n")[2] for name in names}
    return {name: set(re.findall(r"^  (?:-o, )?(--[\w-]+)", text, re.M)) for name, text in options.items()}


def bash_completions(line):
    words = line.split(" ")
    script = f"""source {shlex.quote(str(SHARE / "khook.bash"))}
        COMP_WORDS=("$@") COMP_CWORD={len(words) - 1}
        _khook khook "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
        echo "${{COMPREPLY[@]}}" """
    return set(subprocess.check_output(["bash", "-c", script, "bash", *words], text=True).split())


def fish_completions(line):
    script = "source $argv[1]; complete -C $argv[2]"
    printed = subprocess.check_output(["fish", "--no-config", "-c", script, SHARE / "khook.fish", line], text=True)
    return {row.split("\t")[0] for row in printed.splitlines()}


@pytest.mark.parametrize("complete", [bash_completions, fish_completions])
def test_completion(complete, flags_by_command):
    assert complete("khook ") >= set(flags_by_command)
    assert complete("khook lib") == {"lib-path"}
    assert complete("khook diff --format ") == {"text", "json", "csv", "md"}
    for command, flags in flags_by_command.items():
        assert complete(f"khook {command} --") - {"--help"} == flags


def test_bash_leaves_the_program_of_run_alone():
    assert bash_completions("khook run --timer ") == {"auto", "cupti", "events"}
    assert bash_completions("khook run -- python --") == set()


def test_zsh_reads_its_completion():
    subprocess.run(["zsh", "-n", SHARE / "khook.zsh"], check=True)


def test_manual_page(flags_by_command):
    command = ["groff", "-man", "-Tascii", "-P-cbou", "-ww", SHARE / "khook.1"]
    page = subprocess.run(command, capture_output=True, text=True, check=True)
    assert page.stderr == ""
    sections = dict(re.findall(r"^   khook ([a-z-]+)(.*?)(?=^ {0,3}\S)", page.stdout, re.M | re.S))
    assert sections.keys() == flags_by_command.keys()
    for name, flags in flags_by_command.items():
        assert flags <= set(re.findall(r"--[\w-]+", sections[name]))
