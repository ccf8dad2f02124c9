"""Reading what a notebook would show."""

import base64
import re


def with_images_inline(html):
    """Each `img` is replaced by the SVG that it holds, so that a test can read the picture's text."""

    def svg(match):
        return base64.b64decode(match[1]).decode().replace(' xmlns="http://www.w3.org/2000/svg"', "")

    return re.sub(r'<img src="data:image/svg\+xml;base64,([^"]*)"[^>]*/>', svg, html)
