"""Writes records, which are lists of text, in the formats that upsertfs reads."""

import io
import json
import tarfile
import zipfile
from xml.sax.saxutils import escape

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def json_lines(header, rows):
    return "".join(json.dumps(dict(zip(header, row))) + "\n" for row in rows).encode()


def fixed_width(widths, rows, encoding="utf-8", end=""):
    space = " ".encode(encoding)
    return b"".join(
        b"".join(field.encode(encoding).ljust(width, space) for field, width in zip(row, widths))
        + end.encode(encoding)
        for row in rows
    )


def packed(number, size):
    """COMP-3."""
    return bytes.fromhex(f"{abs(number):0{2 * size - 1}}{'d' if number < 0 else 'c'}")


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    """Each member is bytes or text, or an iterable of bytes that need not fit in memory."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", compression) as archive:
        for name, data in members.items():
            if isinstance(data, (bytes, str)):
                archive.writestr(name, data)
            else:
                with archive.open(name, "w", force_zip64=True) as member:
                    member.writelines(data)
    return out.getvalue()


def tarred(members, compression=""):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=f"w:{compression}") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def workbook_parts(sheet_data):
    """The least that a workbook has, around the XML of its one sheet's rows."""
    package = "http://schemas.openxmlformats.org/package/2006/relationships"

    def relation(kind, target):
        return (f'<Relationships xmlns="{package}"><Relationship Id="r1" '
                f'Type="{RELATIONS}/{kind}" Target="{target}"/></Relationships>')

    return {
        "_rels/.rels": relation("officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{RELATIONS}"><sheets>'
                           '<sheet name="One" sheetId="1" r:id="r1"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": relation("worksheet", "sheet.xml"),
        "xl/sheet.xml": f'<worksheet xmlns="{MAIN}"><sheetData>{sheet_data}</sheetData>'
                        "</worksheet>",
    }


def workbook(records):
    def cell(text):
        return f'<c t="inlineStr"><is><t xml:space="preserve">{escape(text)}</t></is></c>'

    return zipped(workbook_parts("".join(f"<row>{''.join(map(cell, record))}</row>"
                                         for record in records)))
