"""Archives, workbooks and a web server that tests make for themselves."""

import contextlib
import functools
import http.server
import io
import tarfile
import threading
import zipfile

import xlsxwriter

from tests.pictures import jpeg


@functools.cache
def small(seed):
    return jpeg(seed, (160, 120))


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(members, mode="w:gz"):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return file.getvalue()


def workbook(finish=lambda book: None, **sheets):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        finish(book)
    return file.getvalue()


def ods_cell(text, value=None, more=""):
    kind = 'value-type="string"' if value is None else f'value-type="float" office:value="{value}"'
    return f"<table:table-cell office:{kind} {more}><text:p>{text}</text:p></table:table-cell>"


def ods(rows):
    """Return one sheet, with the empty rows that LibreOffice writes below it."""
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    body += '<table:table-row table:number-rows-repeated="1048000"><table:table-cell/></table:table-row>'
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"'
        for each in ("office", "table", "text")
    )
    markup = (
        f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="A">'
        f"{body}</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    parts = {"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "META-INF/manifest.xml": "<m/>"}
    return zipped(parts | {"content.xml": markup}, zipfile.ZIP_STORED)


@contextlib.contextmanager
def web_server(folder):
    """Serve a folder on loopback. Its `asked` lists the requests, and `answers` overrules some paths."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            server.asked.append(f"{self.command} {self.path}")
            if (answer := server.answers.get(self.path)) is None:
                return super().send_head()
            self.send_response(302 if isinstance(answer, str) else answer)
            self.send_header("Location", answer)
            self.send_header("Content-Length", "0")
            return self.end_headers()

        def log_message(self, *_):
            pass

    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.asked, server.answers, server.url = [], {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
