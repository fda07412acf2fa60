"""The pages of a PDF, as a viewer draws them."""

import math
import threading
from typing import BinaryIO

import pypdfium2
from pypdfium2 import raw

from seenit.errors import InputError
from seenit.jit.arrays import U8
from seenit.media.formats import MAX_PIXELS, check_size, decoding
from seenit.media.pictures import Decoded, Reduced, StoredPicture
from seenit.media.pixels import Box, Size

_PIXELS_PER_POINT = 2  # 144 dpi
_LEAST_SIDE = 1280  # pixels: slides and scans are often given a small page, whatever they hold
_OVERSAMPLING = 2.005  # just over 2, since halving is much the quickest way to reduce
_LEAST_OVERSAMPLED = 1.8  # with less reduction, the page's own pixels are fine enough
_PAGES_PER_OPENING = 32  # PDFium keeps all that it has read, such as every scan, until the file is closed
_LOCKS = {
    raw.FPDF_ERR_PASSWORD: "is locked with a password: save a copy without one",
    raw.FPDF_ERR_SECURITY: "is locked in a way that only its maker's software opens: print it to a new PDF",
}

# PDFium must never run on two threads, even for different files. So every object is closed explicitly under
# this lock, and none is left to the garbage collector.
_PDFIUM = threading.RLock()


class Pdf:
    """An open PDF. Scripts in it never run, and nothing that it links to is read."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self._name, self._drawn = file, name, 0
        with _PDFIUM:
            self._document = self._open()
            self.count = len(self._document)

    def page(self, index: int) -> "PdfPage":
        """Return a page, counted from 0. It can be drawn until the file is closed."""
        with _PDFIUM, decoding(self._name, "PDF"):
            points = self._document.get_page_size(index)
            scale = max(_PIXELS_PER_POINT, _LEAST_SIDE / max(points))
            scale = min(scale, math.sqrt(0.99 * MAX_PIXELS / math.prod(points)))
            size = round(points[0] * scale), round(points[1] * scale)
        check_size(size, self._name)
        return PdfPage(self, index, size)

    def draw(self, index: int, size: Size) -> StoredPicture:
        """Return a page stretched to exactly `size`."""
        with _PDFIUM, decoding(self._name, "PDF"):
            self._drawn += 1
            if self._drawn % _PAGES_PER_OPENING == 0:
                self._document.close()
                self._document = self._open()
            page = self._document[index]
            try:
                return Decoded(_drawn(page, size), self._name)
            finally:
                page.close()

    def close(self) -> None:
        with _PDFIUM:
            self._document.close()

    def _open(self) -> pypdfium2.PdfDocument:
        try:
            document = pypdfium2.PdfDocument(self._file)
        except pypdfium2.PdfiumError as error:
            cause = _LOCKS.get(error.err_code, "is a damaged PDF, or one without pages: copy it again")
            raise InputError(f"{self._name} {cause}.") from None
        document.init_forms()  # or what was typed into a form would not be drawn
        return document


def _drawn(page: pypdfium2.PdfPage, size: Size) -> U8:
    """`PdfPage.render` rounds the size up, which would shift the far corner."""
    bitmap = pypdfium2.PdfBitmap.new_native(*size, raw.FPDFBitmap_BGR, rev_byteorder=True)
    try:
        rgb = bitmap.to_numpy()  # its memory is Python's, and outlasts the bitmap
        rgb[:] = 255
        arguments = bitmap, page, 0, 0, *size, 0, raw.FPDF_ANNOT | raw.FPDF_REVERSE_BYTE_ORDER
        raw.FPDF_RenderPageBitmap(*arguments)
        if page.pdf.formenv:
            raw.FPDF_FFLDraw(page.pdf.formenv, *arguments)
        return rgb
    finally:
        bitmap.close()


class PdfPage:
    """A page that is drawn when its pixels are needed."""

    has_luma, orientation = False, 1

    def __init__(self, pdf: Pdf, index: int, size: Size) -> None:
        self._pdf, self._index, self.size = pdf, index, size

    def position(self) -> None:
        return None

    def sample(self, window: Box, size: Size, colour: bool) -> U8:
        return self.held(max(window[2:]) / max(size)).sample(window, size, colour)

    def held(self, reduction: float) -> StoredPicture:
        """Draw it twice as fine as is needed, since PDFium moves each letter to the nearest whole pixel."""
        scale = _OVERSAMPLING / reduction if reduction >= _LEAST_OVERSAMPLED else 1
        size = math.ceil(self.size[0] * scale), math.ceil(self.size[1] * scale)
        return Reduced(self._pdf.draw(self._index, size), self.size)
