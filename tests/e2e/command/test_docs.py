"""The manual's commands run, its other mentions of khook name things that exist, and its links lead somewhere."""

import gzip
import json
import re
import subprocess
from functools import cache
from itertools import takewhile

import pytest

from tests.support import manual, traces
from tests.support.harness import KHOOK, LIBRARY, PROGRAMS, ROOT, run_khook, wait_until

SERVER = PROGRAMS / "documented_server"
COMMANDS = [command for page in manual.PAGES for command in manual.commands_in(page)]
STARTS_A_PROGRAM = ("run", "doctor")
NEEDS_A_LIVE_RUN = ("detail", "mark", "start", "stop", "top")
# It needs PyTorch or nvcc, so tests/clients runs its examples.
ONLY_CHECKED = ("bench",)
each_page = pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@cache
def flags_of(subcommand):
    """Each flag's value as the help spells it, or "" for a switch."""
    options = run_khook("help", subcommand).stdout.partition("\noptions:\n")[2]
    flags = dict(re.findall(r"^  (?:-o, )?(--[\w-]+) ?(\S*)", options, re.M))
    return {**flags, "--help": "", **({"-o": "FILE"} if "--output" in flags else {})}


def is_placeholder(word):
    return "..." in word or "$" in word or word.isupper()


def is_choice(values):
    """A switch's value may be left out, so what follows it says nothing."""
    return "|" in values and values.islower() and values != "on|off"


def own_words(command):
    """Without the program that it starts."""
    return list(takewhile(lambda word: word != "--", command.words))


def mistakes_in(command):
    subcommand, *words = (word.strip("[]") for word in own_words(command))
    if subcommand in ("help", "--help", "--version"):
        return
    if run_khook("help", subcommand, status=None).returncode:
        yield f"{subcommand} is no command"
        return
    flags = flags_of(subcommand)
    for word, following in zip(words, [*words[1:], "..."], strict=False):
        flag, _, value = word.partition("=")
        value = value or following
        if re.match(r"--?[a-z]", flag) and flag not in flags:
            yield f"{flag} is no option"
        elif is_choice(flags.get(flag, "")) and not is_placeholder(value):
            yield from (f"{flag} cannot be {one}" for one in value.split("/") if one not in flags[flag].split("|"))


@each_page
def test_commands_and_flags_exist(page):
    assert [f"{command}: {why}" for command in manual.commands_in(page) for why in mistakes_in(command)] == []


@each_page
def test_settings_exist_and_take_their_values(page):
    text = page.read_text()
    defined = "".join(path.read_text() for path in ROOT.glob("common/*.[ch]"))
    defined += "".join(path.read_text() for path in ROOT.glob("scripts/setup"))
    assert set(re.findall(r"\bKHOOK_[A-Z_]+", text)) <= set(re.findall(r"\bKHOOK_[A-Z_]+", defined))
    for name, value in set(re.findall(r"\b(KHOOK_[A-Z_]+)=([\w.]+)(?![\w./])", text)):
        if not is_placeholder(value) and name in run_khook("help", "run").stdout and name != "KHOOK_RULES":
            run_khook("run", "true", env={name: value})


def broken_links_in(page):
    for link in manual.links_in(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if "://" in link:
            continue
        if not target.exists() or (anchor and anchor not in manual.anchors_in(target)):
            yield link


@each_page
def test_links_resolve(page):
    assert list(broken_links_in(page)) == []


def test_a_broken_link_would_be_seen(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `title`\n[a](#a-title) [b](page.md#a-title) [c](gone.md) [d](#gone) [e](page.md#title)\n")
    assert list(broken_links_in(page)) == ["gone.md", "#gone", "page.md#title"]


def test_the_index_links_every_page():
    readme = ROOT / "README.md"
    assert manual.INDEX in manual.files_linked_from(readme)
    assert set(manual.PAGES) - manual.files_linked_from(manual.INDEX) == {readme, manual.INDEX}


def test_the_pages_that_the_code_names_exist():
    folders = ("common", "collector", "preload", "report", "scripts", "tests")
    files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file()]
    sources = [path.read_text(errors="replace") for path in files if path.suffix != ".pyc"]
    named = {name for source in sources for name in re.findall(r"\bdocs/[\w/-]+\.md", source)}
    assert "docs/reference/recording-format.md" in named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_architecture_gives_a_reason_for_each_export_that_is_not_nvidias():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
    exported = set(re.findall(r" [TWi] (?!cu|nccl)(\w+)", symbols))
    page = (ROOT / "docs/internals/architecture.md").read_text()
    section = page.partition("\n## What libkhook.so exports\n")[2].partition("\n## ")[0]
    first_cells = re.findall(r"^\| (`.*?) \|", section, re.M)
    assert "dlsym" in exported
    assert set(re.findall(r"\w+", " ".join(first_cells))) == exported


def test_the_files_that_the_architecture_names_exist():
    page = (ROOT / "docs/internals/architecture.md").read_text()
    named = set(re.findall(r"`((?:\w+/)+[\w*]+\.(?:[ch]|py|js|map))`", page.replace("NAME", "*")))
    assert "preload/exports.map" in named
    assert [name for name in named if not any(ROOT.glob(name)) and not any(ROOT.glob(f"collector/{name}"))] == []


def test_percentiles_are_as_accurate_as_the_manual_says(khook, tmp_path):
    [percent] = re.findall(r"within ([\d.]+)% of the true value", (ROOT / "docs/concepts/timers.md").read_text())
    # Both edges of every bin of one doubling, where the error is largest.
    medians = [edge - below for edge in range(4096, 8192 + 1, 256) for below in (0, 1)]
    trace = traces.Trace()
    for median in medians:
        for ns in (1000, median, 100_000):
            trace.work(f"takes_{median}", 200 * len(trace.events), ns / 1000)
    summary = json.loads(khook("report", trace.save(tmp_path / "trace.json"), "--format", "json").stdout)
    found = {kernel["name"]: kernel["p50_ns"] for kernel in summary["kernels"]}
    worst = max(100 * abs(found[f"takes_{median}"] / median - 1) for median in medians)
    assert float(percent) - 0.1 < worst <= float(percent)


def test_a_mistake_would_be_seen(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "`khook frob`\n```sh\nx=$(khook report --by kernal | head)\nssh a 'bin/khook list \\\n--all'\n```\n"
    )
    found = [why for command in manual.commands_in(page) for why in mistakes_in(command)]
    assert found == ["--by cannot be kernal", "--all is no option", "frob is no command"]


def start_server(sim, out, **env):
    server = sim.start(SERVER, stdin=subprocess.PIPE, env={"KHOOK_OUT": out, **env})
    server.wait_for_output("ready")
    return server


def stop_server(server):
    server.process.stdin.close()
    return server.finish()


@pytest.fixture(scope="module")
def recorded(module_sim):
    """A finished run, with a capsule, and steps before and after the mark `warm`."""
    out = module_sim.folder / "out"
    server = start_server(module_sim, out, KHOOK_CAPTURE="attention")
    run_khook("mark", "warm", out)
    wait_until(lambda: "cublasSgemm" in run_khook("report", out, "--since", "warm", "--by", "op").stdout)
    return stop_server(server)


def stand_in_for(word, previous, recorded, folder):
    """Gives what to write for one of the manual's words, and makes the file that it names."""
    if previous == "-o":
        return word.lstrip("/").replace("/", "-") if word.startswith("/") else word
    if word in ("ID", "$id") or re.fullmatch(r"[kogf][0-9a-f]{5,}", word):
        rows = recorded.summary["graphs"] if previous == "--graph" else recorded.shapes["operators"]
        return next(row["id"] for row in rows if previous == "--graph" or row["name"] == "cublasSgemm")
    if previous.startswith("-") and previous != "--eager":
        return word
    if word == "CAPSULE" or "capsules/" in word:
        return next(recorded.folder.glob("capsules/*"))
    if word.endswith((".json", ".json.gz")):
        text = traces.model_trace().encode()
        (folder / word).write_bytes(gzip.compress(text) if word.endswith(".gz") else text)
    elif word.endswith(".sqlite"):
        traces.two_process_export(folder / word)
    elif word.endswith("/") or word in ("OLD", "NEW", "PATH", "baseline"):
        return recorded.folder
    return word


def can_run(command):
    is_synopsis = any(re.fullmatch(r"\[.*|FORMAT|\.\.\.|\$\{.*", word) for word in own_words(command))
    return command.in_block and not is_synopsis and command.words[0] not in ONLY_CHECKED


RUNNABLE = {(*command.settings.items(), *command.words): command for command in COMMANDS if can_run(command)}


@pytest.mark.parametrize("command", RUNNABLE.values(), ids=str)
def test_it_runs(sim, recorded, tmp_path, command):
    subcommand, *words = own_words(command)
    env = {"KHOOK_OUT": None, **command.settings}
    if subcommand in STARTS_A_PROGRAM:
        words = [word.lstrip("/") for word in words]
        run = sim.khook(subcommand, *words, "--", SERVER, env=env)
        assert "Ready to record" in run.stdout if subcommand == "doctor" else list(tmp_path.glob("**/summary.json"))
    elif subcommand in NEEDS_A_LIVE_RUN:
        server = start_server(sim, tmp_path / "khook-out", KHOOK_DETAIL="light" if subcommand == "detail" else "full")
        sim.khook(subcommand, *words, *(["--frames", 1] if subcommand == "top" else []), env=env)
        stop_server(server)
    else:
        (tmp_path / "khook-out").symlink_to(recorded.out)
        words = [stand_in_for(*pair, recorded, tmp_path) for pair in zip(words, ["", *words], strict=False)]
        run = sim.run(KHOOK, subcommand, *words, khook=False, env=env)
        assert (tmp_path / words[words.index("-o") + 1]).exists() if "-o" in words else run.stdout


def test_the_manual_has_commands_to_run():
    assert {"run", "report", "show", "export", "diff", "repro", "replay", "mark", "doctor"} <= {
        command.words[0] for command in RUNNABLE.values()
    }


def test_the_page_of_settings_lists_every_one():
    rows = re.findall(r'"(KHOOK_\w+)", "([\w-]+)", "[^"]*", "([^"]*)"', (ROOT / "common/settings.h").read_text())
    assert {variable for variable, _, _ in rows} == set(re.findall(r"KHOOK_\w+", run_khook("help", "run").stdout))
    page = (ROOT / "docs/reference/settings.md").read_text()
    listed = re.findall(r"^\| `--([\w-]+)` \| `(KHOOK_\w+)` \| (?:`([^`]*)`)?", page, re.M)
    assert {(variable, flag, default) for flag, variable, default in listed} == set(rows)
