"""A student's PDF as pictures, so that the browser never opens it. They are drawn in a confined process."""

import base64
import functools
import io
import subprocess
import sys
import tempfile
from pathlib import Path

from ...sandbox import kernel
from ...sandbox.policy import Limits, Policy
from .. import StaffError

MAX_PAGES = 40
MAX_BYTES = 50_000_000
PIXELS = 1400  # along a page's longer side
LIMITS = Limits(cpu_seconds=20, memory=1 << 29)
FONTS = ["/usr/share/fonts", "/usr/local/share/fonts"]
CHECKOUT = Path(__file__).parents[3]


@functools.lru_cache(8)
def pages_of(path: Path, version: int) -> tuple[int, list[str]]:
    """How many pages it has, and the first ones as PNG in base 64. `version` must change when the file does."""
    if path.stat().st_size > MAX_BYTES:
        raise StaffError(f"This PDF is over the limit of {MAX_BYTES // 10**6} MB.")
    with tempfile.TemporaryDirectory(prefix="seqlab-") as scratch, path.open("rb") as file:
        command = [sys.executable, "-m", __name__, scratch]
        try:
            done = subprocess.run(command, stdin=file, capture_output=True, cwd=CHECKOUT, timeout=LIMITS.wall_seconds)
            done.check_returncode()
            count, *pages = done.stdout.decode("ascii").split()
            return int(count), pages
        except (subprocess.SubprocessError, ValueError):
            raise StaffError(
                "This PDF can't be shown: it is damaged, has a password, or is too slow to draw."
            ) from None


def _draw(scratch: str) -> None:
    import pypdfium2
    from PIL import Image

    Image.preinit()
    kernel.confine(Policy(scratch, scratch, FONTS, [scratch], [], LIMITS, list(kernel.PROTECTIONS)))
    document = pypdfium2.PdfDocument(sys.stdin.buffer.read())
    print(len(document))
    for page in map(document.get_page, range(min(len(document), MAX_PAGES))):
        picture = page.render(scale=PIXELS / max(page.get_size())).to_pil()
        picture.save(buffer := io.BytesIO(), "PNG", compress_level=1)
        print(base64.b64encode(buffer.getvalue()).decode())


if __name__ == "__main__":
    _draw(sys.argv[1])
