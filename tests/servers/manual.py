"""The settings of docs/servers.md. The tests take them from there, so the page stays true."""

import re

from harness import REPOSITORY

PAGE = (REPOSITORY / "docs/servers.md").read_text()

# What stands in for the page's mountpoint and user. sshd refuses a root directory under /tmp,
# and vsftpd a user without a home directory.
MOUNTPOINT = "/run/tables"
USER = "daemon"


def block(heading, language):
    """The first block of code in that language under a heading."""
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    code = re.search(rf"^```{language}\n(.*?)^```", section, re.MULTILINE | re.DOTALL)[1]
    return re.sub(r"\bpartner\b", USER, code.replace("/srv/tables", MOUNTPOINT))


def mount_options():
    return re.search("^OPTIONS=(.*)", block("The mount", "ini"), re.MULTILINE)[1]


def row(heading, label):
    """The cells of a table's row under a heading, by the names of their columns."""
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")]
    header, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    return next(dict(zip(header, cells, strict=True)) for cells in rows if cells[0] == label)


def options_in(cell):
    """The table options that a cell quotes, like ["settle = '30s'"]."""
    return re.findall(r"`(\w+ = '[^`]*')`", cell)
