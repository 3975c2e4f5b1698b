"""on_batch: a program that runs after each batch."""

import json
import os
import pathlib
import sys

import pytest
from harness import upsertfs, wait_until


class Hook:
    """A script that appends to a file of lines, given to it as $LINES_FILE."""

    def __init__(self, mount, folder):
        self.mount = mount
        self.program = folder / "the hook, for $HOME"
        self.output = folder / "lines"
        self.output.touch()

    def install(self, script, interpreter="/bin/sh", **environment):
        self.program.write_text(f"#!{interpreter}\n{script}\n")
        self.program.chmod(0o755)
        option = "on_batch=" + str(self.program).replace(",", "\\,")
        self.mount.remount(option, {"LINES_FILE": str(self.output)} | environment)

    def lines(self, count):
        wait_until(lambda: self.output.read_text().count("\n") >= count)
        return self.output.read_text().splitlines()


@pytest.fixture
def hook(mount, tmp_path):
    return Hook(mount, tmp_path)


def test_gets_each_audit_line_as_plain_variables(mount, table, hook):
    mount.allowed_output.append("batch 3 failed")
    hook.install(
        "import json, os\n"
        "print(json.dumps(dict(os.environ)), file=open(os.environ['LINES_FILE'], 'a'))",
        sys.executable,
        UPSERTFS_LEFT_OVER="1",
    )
    table.deliver("id\n1\n", "staging/$(echo a) `echo b`; '\"\n=.csv")
    table.deliver("code\n1\n", status="failed")
    table.propose("id\n2\n", "review/b.csv")

    for line, batch in zip(hook.lines(3), table.dicts("audit.csv")[1:], strict=True):
        wanted = batch | {"table": "t", "mountpoint": str(mount.root)}
        given = {name: value for name, value in json.loads(line).items() if "UPSERTFS_" in name}
        assert given == {f"UPSERTFS_{name.upper()}": value for name, value in wanted.items()}


def test_runs_one_at_a_time_in_order_and_also_after_the_unmount(mount, table, hook):
    hook.install('echo "$UPSERTFS_BATCH" >> "$LINES_FILE"; sleep 0.01; echo end >> "$LINES_FILE"')
    for number in range(20):
        table.deliver(f"id\n{number}\n")
    mount.stop()
    assert hook.lines(0) == [line for batch in range(2, 22) for line in (str(batch), "end")]


def test_may_read_the_mount(table, hook):
    hook.install('tail -n 1 "$UPSERTFS_MOUNTPOINT/$UPSERTFS_TABLE/current.csv" >> "$LINES_FILE"')
    table.deliver("id,v\n1,seen\n")
    assert hook.lines(1) == ["1,seen"]


def test_one_that_hangs_holds_nothing_and_delays_nothing(mount, table, hook):
    mount.allowed_output += ["batch 3 failed", "took too long", "was not run for 2 of the batches"]
    hook.install('echo $$ >> "$LINES_FILE"; exec sleep 1000')
    table.deliver("id\n1\n")
    process = pathlib.Path("/proc", hook.lines(1)[0])
    wait_until(lambda: "nanosleep" in (process / "wchan").read_text())
    assert [os.readlink(link) for link in (process / "fd").iterdir()] == ["/dev/null"] * 3
    assert "SigBlk:\t0000000000000000" in (process / "status").read_text()

    table.deliver("code\n1\n", status="failed")
    table.deliver("id\n2\n", "staging/b.csv")
    wait_until(lambda: "batch 3 failed" in mount.output())
    mount.stop()
    assert not process.exists()
    assert "was not run for 2 of the batches" in mount.output()


def test_failures_are_logged_and_harm_no_batch(mount, table, hook):
    mount.allowed_output.append("on_batch: ")
    hook.install("echo noise; echo noise >&2; exit 3")
    table.deliver("id\n1\n")
    wait_until(lambda: "exited with status 3" in mount.output())
    hook.program.unlink()
    table.deliver("id\n2\n")
    wait_until(lambda: "cannot run" in mount.output())


@pytest.mark.parametrize("program", ["./missing", "missing-from-path", "./plain", "./"])
def test_a_program_that_cannot_run_fails_the_mount(tmp_path, program):
    (tmp_path / "plain").touch()
    done = upsertfs("mount", "store", "tables", "-o", f"on_batch={program}", cwd=tmp_path)
    assert (done.returncode, program.encode() in done.stderr) == (1, True)
    assert os.listdir(tmp_path) == ["plain"]
