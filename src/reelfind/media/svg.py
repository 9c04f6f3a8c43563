"""SVG drawings as a format of Pillow's. resvg draws them, from nothing but their own bytes and fonts."""

import gzip
import io
import re
import zlib
from xml.etree.ElementTree import Element, fromstring, register_namespace, tostring

from PIL import Image

from reelfind.errors import MediaError
from reelfind.media.film import DrawnOnOpening
from reelfind.media.fonts import font_folder
from reelfind.media.frame import Size, fitted

FORMAT = "SVG"
DRAWN_SIDE = 1024
_NAMESPACE = "http://www.w3.org/2000/svg"
_GZIP = b"\x1f\x8b"
_MOST_BYTES = 32 << 20
_LARGEST_SIDE = 8192
_PIXELS_IN = {"": 1, "px": 1, "pt": 96 / 72, "pc": 16, "mm": 96 / 25.4, "cm": 96 / 2.54, "in": 96, "em": 16}
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2})?"

register_namespace("svg", _NAMESPACE)


def _parsed(data: bytes) -> Element:
    """Raises SyntaxError, which tells Pillow that it is not of this format."""
    if data.startswith(_GZIP):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(_MOST_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise SyntaxError("not SVG") from error
    if b"<svg" not in (head := data[: 1 << 16].replace(b"\0", b"")) and b":svg" not in head:
        raise SyntaxError("not SVG")
    if len(data) > _MOST_BYTES:
        raise MediaError(f"it is over the limit of {_MOST_BYTES >> 20} MB for SVG")
    root = fromstring(data.lstrip())
    for element in root.iter():
        if not element.tag.startswith("{"):  # as when it was copied out of a web page
            element.tag = f"{{{_NAMESPACE}}}{element.tag}"
    if root.tag != f"{{{_NAMESPACE}}}svg":
        raise SyntaxError("not SVG")
    return root


def _refuse_links(root: Element) -> None:
    """resvg would read the file that a picture names, and to leave it out would search for something else."""
    for element in root.iter():
        kind = element.tag.rpartition("}")[2]
        for name, target in element.items() if kind in ("image", "feImage", "use") else ():
            is_inside = target.startswith("data:") or (kind != "image" and target.startswith("#"))
            if name.rpartition("}")[2] == "href" and target and not is_inside:
                raise MediaError(f"it links to {target[:80]}, which is never opened. Embed that in it")


def _own_size(root: Element, drawn: Size) -> Size:
    """In pixels, as a browser shows it."""
    view = [float(number) for number in re.findall(_NUMBER, root.get("viewBox", ""))][2:4]
    for side, name in enumerate(("width", "height")):
        if found := re.fullmatch(rf"\s*({_NUMBER})({'|'.join(_PIXELS_IN)})\s*", root.get(name, "")):
            view.insert(0, float(found[1]) * _PIXELS_IN[found[2]] * drawn[0] / drawn[side])
            break
    width = view[0] if view and view[0] > 0 else drawn[0]
    return fitted(width, width * drawn[1] / drawn[0], _LARGEST_SIDE)


class Drawing(DrawnOnOpening):
    """It has the size that the file states, in which boxes are measured."""

    format, format_description = FORMAT, "Scalable Vector Graphics"

    @property
    def sharp(self) -> Image.Image:
        """The same with a longer side of DRAWN_SIDE, however small the file says that it is."""
        image: Image.Image = self.info["sharp"]  # which Pillow pickles, unlike an attribute
        return image

    def _open(self) -> None:
        import resvg_py

        assert self.fp is not None
        root = _parsed(self.fp.read(_MOST_BYTES + 1))
        _refuse_links(root)
        png = resvg_py.svg_to_bytes(
            tostring(root, "unicode"),
            width=DRAWN_SIDE,
            height=DRAWN_SIDE,
            dpi=96,
            skip_system_fonts=root.find(f".//{{{_NAMESPACE}}}text") is None,
            font_dirs=[str(font_folder())],
            serif_family="DejaVu Serif",
            sans_serif_family="DejaVu Sans",
            monospace_family="DejaVu Sans Mono",
        )
        self.info["sharp"] = Image.open(io.BytesIO(png), formats=["PNG"]).convert("RGBA")
        if not self.sharp.getbbox():
            raise MediaError("not a picture, as it draws nothing")
        self._show(self.sharp.resize(_own_size(root, self.sharp.size), Image.Resampling.LANCZOS))


def _may_be_svg(prefix: bytes) -> bool:
    text = prefix.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")
    return prefix.startswith(_GZIP) or text.startswith(b"<") or prefix.isspace()


Image.register_open(FORMAT, Drawing, _may_be_svg)
