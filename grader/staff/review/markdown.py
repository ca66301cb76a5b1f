"""Students' Markdown as HTML. Their own tags stay text, and only pictures that they handed in are shown."""

import re
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

MAX_CHARACTERS = 50_000
IMG = re.compile(r"""<img\s[^<>]{0,300}?\bsrc=["']([^"'<>\n]{1,300})["'][^<>]{0,300}>""", re.I)  # to set a width


def rendered(text: str, address_of: Callable[[str], str | None]) -> Markup:
    """`address_of` gives the app's address for a picture's name, if there is such a picture."""
    html = Markup(_MARKDOWN.render(IMG.sub(r"![](<\1>)", text[:MAX_CHARACTERS]), {"address_of": address_of}))
    return html + Markup("<pre>{}</pre>").format(text[MAX_CHARACTERS:]) * (len(text) > MAX_CHARACTERS)


def _image(_: Any, tokens: Sequence[Token], place: int, __: Any, env: dict[str, Any]) -> str:
    source, words = str(tokens[place].attrs["src"]), tokens[place].content
    if source.startswith("data:image/"):  # markdown-it has let through only PNG, JPEG, GIF and WebP
        return str(Markup('<img src="{}" alt="{}">').format(source, words))
    if address := env["address_of"](unquote(source)):
        return str(Markup('<a href="{0}" target="_blank"><img src="{0}" alt="{1}"></a>').format(address, words))
    return str(Markup('<span class="badge fair">A picture that was not handed in: {}</span>').format(unquote(source)))


def _link(_: Any, tokens: Sequence[Token], place: int, __: Any, ___: Any) -> str:
    """Only to the web, in a tab of its own."""
    address = str(tokens[place].attrs["href"])
    if not address.lower().startswith(("https://", "http://")):
        return "<a>"
    return str(Markup('<a href="{0}" title="{0}" target="_blank" rel="noopener noreferrer">').format(address))


_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_MARKDOWN.add_render_rule("image", _image)
_MARKDOWN.add_render_rule("link_open", _link)
