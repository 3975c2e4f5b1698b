"""What `meson install` puts in place: the mount helper, the unit, manual pages and completion."""

import os
import pathlib
import re
import shlex
import socket
import subprocess

import pytest
from harness import BINARY, REPOSITORY, upsertfs

BUILD = pathlib.Path(BINARY).parents[1]
UNIT = "lib/systemd/system/upsertfs@.service"


def run(*words, **options):
    """Runs a command that must succeed without complaint, and gives what it printed."""
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installed copy of /usr/local."""
    root = tmp_path_factory.mktemp("installed")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)
    return root / "usr/local"


def run_installed(prefix, script, directory):
    """Runs a script as root in a mount namespace of its own, in which `prefix` is /usr/local."""
    unshare = ["unshare", "--mount"] + ["--map-root-user"] * (os.getuid() != 0)
    script = f"mount --bind {shlex.quote(str(prefix))} /usr/local\n{script}"
    environment = os.environ | {"PATH": "/usr/local/bin:/usr/bin:/bin"}
    return run(*unshare, "sh", "-ec", script, cwd=directory, env=environment)


@pytest.mark.parametrize("mount_words", ["-t fuse.upsertfs store tables", "--fstab fstab tables"])
@pytest.mark.parametrize(
    "setup", ["", "mount --bind /usr/local/sbin /sbin"], ids=["mount.fuse", "own helper"]
)
def test_mount_and_fstab(prefix, tmp_path, setup, mount_words):
    page = (REPOSITORY / "docs/service.md").read_text()
    rest_of_line = re.search(r"```fstab\n\S+ +\S+ +(.*)", page)[1]
    (tmp_path / "fstab").write_text(f"{tmp_path}/store {tmp_path}/tables {rest_of_line}\n")
    script = f"""
        {setup}
        mkdir tables
        mount {mount_words}
        trap 'umount tables' EXIT
        findmnt --noheadings --raw --output SOURCE,FSTYPE tables
        mkdir tables/t
        echo 'PRIMARY KEY id' > tables/t/schema.sql
        printf 'id\\n1\\n1\\n' | tee tables/t/staging/a.csv > /dev/null
    """
    assert run_installed(prefix, script, tmp_path) == f"{tmp_path}/store fuse.upsertfs\n"
    assert upsertfs("load", tmp_path / "store", "t", "-", input=b"id\n2\n").returncode == 0
    assert upsertfs("cat", tmp_path / "store", "t/current.csv").stdout == b"id\n1\n2\n"


def test_systemd_accepts_the_unit(prefix, tmp_path):
    script = "MANPATH=/usr/local/share/man: systemd-analyze verify upsertfs@tables.service"
    assert run_installed(prefix, script, tmp_path) == ""


def command_of_unit(prefix, **settings):
    """The unit's ExecStart, as systemd would expand it."""
    unit = dict(re.findall(r"^(\w+)=(.*)", (prefix / UNIT).read_text(), re.MULTILINE))
    assert unit["Type"] == "notify"
    variables = dict(setting.split("=") for setting in unit["Environment"].split()) | settings
    line = unit["ExecStart"].replace("/usr/local", str(prefix))
    return [re.sub(r"\$\{(\w+)\}", lambda name: variables[name[1]], word) for word in line.split()]


def test_the_units_command_reports_readiness_and_stops_cleanly(prefix, tmp_path):
    store, tables, address = tmp_path / "store", tmp_path / "tables", str(tmp_path / "notify")
    command = command_of_unit(prefix, STORE=str(store), MOUNTPOINT=str(tables), OPTIONS="")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address)
        with subprocess.Popen(command, env=os.environ | {"NOTIFY_SOCKET": address}) as daemon:
            try:
                assert manager.recv(100) == b"READY=1"
                (tables / "t").mkdir()
                (tables / "t/schema.sql").write_text("PRIMARY KEY id")
                run("sh", "-c", "{ echo id; /bin/echo 1; } > t/staging/a.csv", cwd=tables)
            finally:
                daemon.terminate()
            assert manager.recv(100) == b"STOPPING=1"
    assert daemon.returncode == 0
    assert os.listdir(tables) == []
    assert upsertfs("cat", store, "t/current.csv").stdout == b"id\n1\n"


@pytest.mark.parametrize(
    "page, phrases",
    [
        ("man1/upsertfs.1", ["upsertfs load STORE", "on_batch=PROGRAM", "upsertfs@tables"]),
        ("man5/upsertfs.5", ["review/", "delete_noops", "undo N"]),
        ("man5/upsertfs-schema.5", ["SEQUENCE BY", "decimal(p,s)", "skip_footer"]),
    ],
)
def test_a_manual_page_renders_without_markdown(prefix, page, phrases):
    environment = os.environ | {"MANWIDTH": "400", "LC_ALL": "C.UTF-8"}
    text = run("man", "--warnings", "--local-file", prefix / "share/man" / page, env=environment)
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert not re.search(r"\]\(|\|---|```|<!--", text)


@pytest.mark.parametrize(
    "line, offers",
    [
        ("c", "cat check compact"),
        ("un", "unmount"),
        ("load --", "--plan --schema --name --together --converters --converter-timeout --help"),
        ("mount a b --f", "--foreground"),
        ("mount a b -o ro,me", "ro,memory="),
        ("load store ", "t"),
        ("load --schema a.sql --plan store ", "t"),
        ("load --name = a.csv store ", "t"),
        ("load elsewhere ", ""),
        ("cat store ", "t/"),
        ("cat store t/cu", "t/current.csv"),
        ("cat store t/batches/1/s", "t/batches/1/source"),
        ("unmount {root}", "{root}"),
    ],
)
def test_bash_completion(prefix, mount, table, line, offers):
    script = """
        source "$0"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _upsertfs "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}"
    """
    completion = prefix / "share/bash-completion/completions/upsertfs"
    words = line.format(root=mount.root).split(" ")
    printed = run("bash", "-c", script, completion, BINARY, *words, cwd=mount.store.parent)
    assert printed == offers.format(root=mount.root) + "\n"
