"""Four file servers over a mount, each with a real client. Names are relative to the mountpoint.

A server's configuration is the manual's, and then what a test needs: a port, a login, and a
place for its state. `put` and `rename` give the finished client, which the caller judges.
"""

import contextlib
import os
import pathlib
import pwd
import signal
import socket
import subprocess
import sys

import manual
from harness import wait_until

HOST = "127.0.0.1"
ACCOUNT = pwd.getpwnam(manual.USER)


def run(*words, **options):
    """Runs a client to its end. Its `stdout` has all that it printed."""
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          timeout=60, **options)
    print(*words, "->", done.returncode, done.stdout[:500])
    return done


def succeed(done):
    assert done.returncode == 0, done.stdout
    return done


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def processes():
    return {name for name in os.listdir("/proc") if name.isdigit()}


class Server:
    """As a context it starts, and then stops and prints its log. Its files are in `folder`."""

    label = None  # its row in the manual's tables
    port = None

    def __init__(self, folder):
        self.folder = folder
        self.log = folder / "log"
        self.daemons = []
        self.earlier_processes = processes()

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            stack.push(self)
            self.start()
            stack.pop_all()
        return self

    def __exit__(self, *exception):
        for daemon in self.daemons:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(daemon.pid, signal.SIGKILL)
            daemon.wait()
        print(self.log.read_text(errors="replace"))
        # A session's process may have left its group, and keeps the mount busy until it ends.
        wait_until(lambda: processes() <= self.earlier_processes, 20)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def launch(self, port, *words):
        with open(self.log, "ab") as log:
            daemon = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                      start_new_session=True)
        self.daemons.append(daemon)
        wait_until(lambda: daemon.poll() is not None or is_listening(port))
        assert daemon.poll() is None, f"{words[0]} did not start"

    def put(self, data, name):
        return run(*self.put_command(self.write("upload", data), name))

    def get(self, name):
        download = self.folder / "download"
        download.unlink(missing_ok=True)
        succeed(run(*self.get_command(name, download)))
        return download.read_text()

    def start_put(self, data, name):
        """Gives a client that sends about half of the data, and then waits to be killed."""
        client = subprocess.Popen(self.pipe_command(name), stdin=subprocess.PIPE, bufsize=0)
        client.stdin.write(data[: len(data) // 2].encode())
        return client

    def pipe_command(self, name):
        return self.put_command("-", name)


class OpenSsh(Server):
    label = "OpenSSH"
    port = 12022

    def start(self):
        for key in ("host_key", "user_key"):
            succeed(run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / key))
        self.write("known_hosts", "* " + (self.folder / "host_key.pub").read_text())
        configuration = self.write("sshd_config", f"""
            ListenAddress {HOST}:{self.port}
            HostKey {self.folder}/host_key
            AuthorizedKeysFile {self.folder}/user_key.pub
            PidFile none
            Subsystem sftp internal-sftp
            {manual.block("OpenSSH", "text")}""")
        os.makedirs("/run/sshd", exist_ok=True)
        self.launch(self.port, "/usr/sbin/sshd", "-D", "-e", "-f", configuration)

    def sftp(self, command, *options):
        return ["sftp", "-F", "none", "-P", str(self.port), "-i", self.folder / "user_key",
                "-o", f"UserKnownHostsFile={self.folder}/known_hosts", "-o", "IdentityAgent=none",
                "-o", "KexAlgorithms=curve25519-sha256", "-b", self.write("batch", command),
                *options, f"{manual.USER}@{HOST}"]

    def put_command(self, source, name):
        return self.sftp(f"put {source} {name}")

    def get_command(self, name, target):
        return self.sftp(f"get {name} {target}")

    def rename(self, old, new):
        return run(*self.sftp(f"rename {old} {new}"))

    def start_put(self, data, name):
        """sftp reads no pipe, so it is slowed down instead."""
        command = f"put {self.write('upload', data)} {name}"
        return subprocess.Popen(self.sftp(command, "-l", "2000", "-B", "32768", "-R", "1"))


class Vsftpd(Server):
    label = "vsftpd"
    port = 12021

    def start(self):
        # An anonymous login stands in for the user's, which would need a password on the machine.
        (self.folder / "empty").mkdir()
        settings = f"""
            listen=YES listen_address={HOST} listen_port={self.port}
            secure_chroot_dir={self.folder}/empty
            anonymous_enable=YES ftp_username={manual.USER} anon_root={manual.MOUNTPOINT}
            anon_upload_enable=YES anon_other_write_enable=YES anon_world_readable_only=NO
            {manual.block("vsftpd", "ini")}"""
        configuration = self.write("vsftpd.conf", "\n".join(settings.split()) + "\n")
        self.launch(self.port, "vsftpd", configuration)

    def curl(self, name, *options):
        return ["curl", "--disable", "--noproxy", "*", "--silent", "--verbose", *options,
                f"ftp://{HOST}:{self.port}/{name}"]

    def put_command(self, source, name):
        return self.curl(name, "--upload-file", source)

    def get_command(self, name, target):
        return self.curl(name, "--output", target)

    def rename(self, old, new):
        return run(*self.curl("", "--quote", f"RNFR {old}", "--quote", f"RNTO {new}"))


class Samba(Server):
    label = "Samba"
    port = 12445
    password = "secret"

    def start(self):
        places = ["private dir", "lock directory", "state directory", "cache directory",
                  "pid directory", "ncalrpc dir", "binddns dir"]
        state = "\n".join(f"{place} = {self.folder}/{place.split()[0]}" for place in places)
        for place in places:
            (self.folder / place.split()[0]).mkdir()
        self.configuration = self.write("smb.conf", f"""
            [global]
            interfaces = {HOST}
            bind interfaces only = yes
            smb ports = {self.port}
            load printers = no
            smb2 max write = 65536
            log file = {self.log}
            {state}
            {manual.block("Samba", "ini")}""")
        succeed(run("smbpasswd", "-c", self.configuration, "-s", "-a", manual.USER,
                    input=f"{self.password}\n" * 2))
        self.launch(self.port, "smbd", "--foreground", "--no-process-group", "--debug-stdout",
                    "--configfile", self.configuration)

    def smbclient(self, command):
        return ["smbclient", f"//{HOST}/tables", "--port", str(self.port), "--use-kerberos=off",
                "--configfile", self.configuration, "--user", f"{manual.USER}%{self.password}",
                "--command", command]

    def put_command(self, source, name):
        return self.smbclient(f"put {source} {name}")

    def pipe_command(self, name):
        # Without this and `smb2 max write`, smbclient reads 8 MiB before it sends any.
        return self.smbclient(f"iosize 65536; put - {name}")

    def get_command(self, name, target):
        return self.smbclient(f"get {name} {target}")

    def rename(self, old, new):
        return run(*self.smbclient(f"rename {old} {new} -f"))


class Ganesha(Server):
    port = 12049
    version = None

    def start(self):
        configuration = self.write("ganesha.conf", f"""
            NFS_CORE_PARAM {{
                Bind_Addr = {HOST}; NFS_Port = {self.port}; MNT_Port = {self.port + 1};
                Enable_NLM = false; Enable_RQUOTA = false;
            }}
            NFSV4 {{ Graceless = true; RecoveryRoot = {self.folder}; }}
            NFS_KRB5 {{ Active_krb5 = false; }}
            {manual.block("nfs-ganesha", "text").replace("192.0.2.0/24", HOST)}""")
        self.launch(111, "rpcbind", "-f")
        self.launch(self.port, "ganesha.nfsd", "-F", "-f", configuration, "-L", self.log,
                    "-p", self.folder / "pid")
        wait_until(lambda: "NFS SERVER INITIALIZED" in self.log.read_text())

    def url(self, name=""):
        export = manual.MOUNTPOINT if self.version == 3 else "/tables"
        return (f"nfs://{HOST}{export}/{name}".rstrip("/") + f"?version={self.version}"
                f"&nfsport={self.port}&uid={ACCOUNT.pw_uid}&gid={ACCOUNT.pw_gid}")

    def library(self, verb, *names):
        program = pathlib.Path(__file__).with_name("nfs_client.py")
        return [sys.executable, program, self.url(), verb, *(f"/{name}" for name in names)]

    def put(self, data, name):
        """nfs-cp makes only new files, and over NFSv4 only tiny ones."""
        if os.path.exists(f"{manual.MOUNTPOINT}/{name}") or (self.version == 4 and data[2048:]):
            return run(*self.pipe_command(name), input=data)
        return super().put(data, name)

    def put_command(self, source, name):
        return ["nfs-cp", source, self.url(name)]

    def pipe_command(self, name):
        return self.library("put", name)

    def get_command(self, name, target):
        return ["nfs-cp", self.url(name), target]

    def rename(self, old, new):
        return run(*self.library("rename", old, new))


class Nfs3(Ganesha):
    label = "NFSv3"
    version = 3


class Nfs4(Ganesha):
    label = "NFSv4"
    version = 4


SERVERS = {server.label: server for server in (OpenSsh, Vsftpd, Samba, Nfs3, Nfs4)}
