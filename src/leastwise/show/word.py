"""Sections as a Word document: the three parts of a .docx that Word cannot do without."""

from collections.abc import Iterable, Sequence
from typing import BinaryIO
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from leastwise.errors import printable
from leastwise.show.markup import Figure, ruled_rows
from leastwise.show.tables import Heading, Section, Table

_SCHEMAS = "http://schemas.openxmlformats.org"
_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships'
    '+xml"/><Override PartName="/word/document.xml" ContentType="application/vnd.openxmlformats-'
    'officedocument.wordprocessingml.document.main+xml"/></Types>',
    "_rels/.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
    f'<Relationship Id="rId1" Type="{_SCHEMAS}/officeDocument/2006/relationships/officeDocument" '
    'Target="word/document.xml"/></Relationships>',
}
_PAGE = 9000
"""The width between the margins, in twentieths of a point."""


def write_word(sections: Iterable[Section], stream: BinaryIO) -> None:
    body = "".join(map(_section, sections))
    document = (
        f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main">'
        f"<w:body>{body}<w:p/></w:body></w:document>"
    )
    with ZipFile(stream, "w") as archive:
        for path, xml in (_PARTS | {"word/document.xml": document}).items():
            archive.writestr(ZipInfo(path), f'<?xml version="1.0"?>{xml}', ZIP_DEFLATED)


def _section(section: Section) -> str:
    if isinstance(section, Table):
        return _table(section)
    if isinstance(section, str):
        return _paragraph(section)
    return _paragraph(section.text, font="<w:b/>" if isinstance(section, Heading) else "<w:i/>")


def _paragraph(text: str, side: str = "left", font: str = "") -> str:
    text = text.typeset if isinstance(text, Figure) else printable(text)
    run = f'<w:r><w:rPr>{font}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>'
    return f'<w:p><w:pPr><w:spacing w:after="20"/><w:jc w:val="{side}"/></w:pPr>{run}</w:p>'


def _table(table: Table) -> str:
    shares = [2 if i < table.labels else 1 for i in range(len(table.header))]
    widths = [min(_PAGE // sum(shares), 1500) * share for share in shares]

    def row(cells: Sequence[str], edges: Sequence[str]) -> str:
        lines = "".join(f'<w:{edge} w:val="single" w:sz="6"/>' for edge in edges)
        each = (
            f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/><w:tcBorders>{lines}</w:tcBorders>'
            f"</w:tcPr>{_paragraph(cell, 'left' if i < table.labels else 'center')}</w:tc>"
            for i, (cell, width) in enumerate(zip(cells, widths, strict=True))
        )
        return f"<w:tr>{''.join(each)}</w:tr>"

    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    rows = "".join(row(cells, edges) for cells, edges in ruled_rows(table))
    return f"<w:tbl><w:tblPr/><w:tblGrid>{grid}</w:tblGrid>{rows}</w:tbl>"
