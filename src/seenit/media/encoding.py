"""Writing a picture that is in memory as a file, without loss."""

import io
from typing import BinaryIO

import numpy as np
from PIL import Image

from seenit.media import pixels
from seenit.media.photos import PhotoSource, read_photo


def encoded(photo: PhotoSource) -> BinaryIO:
    read_photo(photo)  # refuses what a folder would refuse, in the same words
    if isinstance(photo, Image.Image):
        samples, tags = pixels.from_image(photo), photo.getexif()
    else:
        samples, tags = pixels.from_array(np.asarray(photo)), None
    file = io.BytesIO()
    if tags:  # they hold its orientation and position
        Image.fromarray(samples).save(file, "PNG", compress_level=1, exif=tags)
    else:
        Image.fromarray(samples).save(file, "TIFF")  # uncompressed, which is much the fastest
    file.seek(0)
    return file
