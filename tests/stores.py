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
