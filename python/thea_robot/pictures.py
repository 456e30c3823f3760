"""numpy and PIL pictures, as Thea takes them."""

import base64
import io
from typing import Any

from PIL import Image

JPEG_QUALITY = 85
# In a picture's `info`: the id by which a point names it.
FRAME = "thea/frame"
# An array with no more numbers than this, such as a 4x4 transform, is a value.
MOST_NUMBERS = 256


def is_picture(value: Any) -> bool:
    if isinstance(value, Image.Image):
        return True
    dimensions = getattr(value, "ndim", 0)
    return dimensions > 2 or (
        dimensions == 2 and (value.dtype == "uint8" or value.shape[0] * value.shape[1] > MOST_NUMBERS)
    )


def encode(name: str, picture: Any) -> dict[str, str]:
    image = picture if isinstance(picture, Image.Image) else image_of(name, picture)
    if image.mode.startswith(("I", "F")):
        raise ValueError(f"picture {name} has mode {image.mode}. Scale it to 8 bits")
    jpeg = io.BytesIO()
    (image if image.mode == "RGB" else image.convert("RGB")).save(jpeg, "JPEG", quality=JPEG_QUALITY)
    frame = {"frame": image.info[FRAME]} if FRAME in image.info else {}
    return {"name": name, "mime_type": "image/jpeg", "data": base64.b64encode(jpeg.getbuffer()).decode(), **frame}


def image_of(name: str, given: Any) -> Image.Image:
    # Only a robot that has arrays needs numpy.
    import numpy as np

    array = np.asarray(given)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if not array.size or array.shape[2:] not in ((), (3,), (4,)):
        raise ValueError(f"picture {name} has the shape {array.shape}. Give (height, width, 3), in RGB")
    if array.dtype != np.uint8:
        top = 1 if array.dtype.kind in "fb" else 255
        if not 0 <= array.min() <= array.max() <= top:
            raise ValueError(f"picture {name} has {array.dtype} values outside 0 to {top}. Scale it to uint8")
        array = (array * (255 / top)).round().astype(np.uint8)
    return Image.fromarray(array)
