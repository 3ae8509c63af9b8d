"""start, stop, mark, top and list, on a job that is running."""

import fcntl
import json
import os
import select
import signal
import struct
import subprocess
import termios

import pytest

from tests.support.harness import DEADLINE_S, KHOOK, clean_environment, wait_until


class Server:
    def __init__(self, sim, khook, **env):
        self.khook = khook
        self.run = sim.start("report_work", "serve", stdin=subprocess.PIPE, env={"KHOOK_OUT": "khook-out", **env})
        self.run.wait_for_output("ready")
        wait_until(lambda: '"running"' in khook("report", "--format", "json", status=None).stdout)

    def work(self, line):
        print(line, file=self.run.process.stdin, flush=True)
        self.run.wait_for_output(line)

    def summary(self, *flags):
        return json.loads(self.khook("report", "--format", "json", *flags).stdout)

    def kernels(self, *flags):
        return {row["name"]: (row["count"], row["total_ns"]) for row in self.summary(*flags)["kernels"]}

    def end(self):
        self.run.process.stdin.close()
        self.run.finish()


@pytest.mark.parametrize("timeline", ["64M", "0"])
def test_marks_cut_a_window(sim, khook, timeline):
    server = Server(sim, khook, KHOOK_TIMELINE=timeline)
    server.work("shared 3 900000")
    assert khook("mark", "warm").stdout == "marked warm: 1 of 1 process answered\n"
    server.work("shared 10 1000")
    khook("mark", "cool")
    assert "already" in khook("mark", "cool", status=1).stderr
    server.work("late 2 5000")
    server.end()

    assert server.kernels("--until", "warm") == {"shared": (3, 2_700_000)}
    assert server.kernels("--since", "warm") == {"shared": (10, 10_000), "late": (2, 10_000)}
    window = server.summary("--since", "warm", "--until", "cool")
    assert [(row["count"], row["max_ns"]) for row in window["kernels"]] == [(10, pytest.approx(1000, rel=0.05))]
    assert (window["devices"][0]["busy_ns"], window["warnings"]) == (10_000, [])
    assert "its marks are: cool, warm" in khook("report", "--since", "hot", status=1).stderr
    assert "swap" in khook("report", "--since", "cool", "--until", "warm", status=1).stderr
    assert "has ended" in khook("mark", "after", status=1).stderr


def test_start_and_stop(sim, khook):
    server = Server(sim, khook, KHOOK_START="manual")
    server.work("before 1 1000")
    assert "running, off" in khook("list").stdout
    assert khook("start").stdout == "recording started: 1 of 1 process answered\n"
    server.work("during 2 1000")
    khook("stop")
    khook("mark", "off")
    server.work("after 3 1000")

    os.kill(server.run.process.pid, signal.SIGSTOP)
    os.waitpid(server.run.process.pid, os.WUNTRACED)
    assert "0 of 1" in khook("stop", "--wait", "0.1", status=1).stdout
    os.kill(server.run.process.pid, signal.SIGCONT)
    server.end()
    assert server.kernels() == {"during": (2, 2000)}


def test_top_prints_plain_frames_until_the_job_ends(sim, khook):
    server = Server(sim, khook)
    server.work("steady_gemm 50 1000")
    khook("mark", "written")
    assert khook("top", "--frames", 2, "--interval", 0.1).stdout.count("GPU busy") == 2
    top = sim.start(KHOOK, "top", "--interval", "0.1", "khook-out", khook=False)
    top.wait_for_output("steady_gemm")
    server.work("newcomer 5 1000")
    top.wait_for_output("newcomer")
    server.end()
    assert "\x1b" not in top.finish().stdout
    assert "gemm_linear" in top.stdout


class Terminal:
    def __init__(self, command, cwd):
        self.screen, self.device = os.openpty()
        self.resize(100)
        self.settings = termios.tcgetattr(self.device)
        streams = {"stdin": self.device, "stdout": self.device}
        self.process = subprocess.Popen(command, cwd=cwd, env=clean_environment({"TERM": "xterm"}), **streams)

    def resize(self, columns):
        fcntl.ioctl(self.screen, termios.TIOCSWINSZ, struct.pack("4H", 30, columns, 0, 0))

    def read_until(self, ending):
        text = ""
        while ending not in text:
            assert select.select([self.screen], [], [], DEADLINE_S)[0], text
            text += os.read(self.screen, 65536).decode()
        return text


def test_top_on_a_terminal(sim, tmp_path):
    terminal = Terminal([KHOOK, "top", "--interval", "3600", sim.run("report_work").folder], tmp_path)
    try:
        frame = terminal.read_until("v view")
        assert frame.index("layer_gemm") < frame.index("layer_softmax")
        assert frame.index("scale") < frame.index("layer_softmax")
        os.write(terminal.screen, b"n")
        frame = terminal.read_until("v view")
        assert frame.index("layer_softmax") < frame.index("scale")
        terminal.resize(40)
        terminal.process.send_signal(signal.SIGWINCH)
        assert "#" not in terminal.read_until("sort: t t...")
        os.write(terminal.screen, b"q")
        terminal.read_until("\x1b[?1049l")
        assert terminal.process.wait(DEADLINE_S) == 0
        assert termios.tcgetattr(terminal.device) == terminal.settings
    finally:
        terminal.process.kill()
        os.close(terminal.screen)
        os.close(terminal.device)
