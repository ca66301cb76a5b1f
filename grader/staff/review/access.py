"""Who may use the app: a browser on this machine that has shown the token, and only from the app's own pages."""

import hmac
import re
import secrets
from urllib.parse import urlencode

from flask import Flask, abort, redirect, request, session
from werkzeug import Response

LOCAL = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, since an SSH tunnel may end at another
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
INERT = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"  # for an SVG in a tab of its own


class Access:
    def __init__(self, port: int) -> None:
        self.token, self._port = secrets.token_urlsafe(24), port
        self._tickets: set[str] = set()

    def ticket(self) -> str:
        """A token that works once."""
        self._tickets.add(ticket := secrets.token_urlsafe(24))
        return ticket

    def guard(self, app: Flask) -> None:
        app.secret_key = secrets.token_bytes(32)
        app.config |= {"SESSION_COOKIE_NAME": f"seqlab-{self._port}", "SESSION_COOKIE_SAMESITE": "Strict"}
        app.before_request(self._admit)
        app.after_request(_protect)

    def _admit(self) -> Response | None:
        host, own = request.headers.get("Host", ""), f"http://{request.headers.get('Host')}"
        if not LOCAL.fullmatch(host):  # another site's name that was pointed at this machine
            abort(403, "This app answers only at 127.0.0.1 and localhost.")
        site = request.headers.get("Sec-Fetch-Site", "none")
        if request.headers.get("Origin", own) != own or site not in ("none", "same-origin"):
            abort(403, "This request came from another site. Paste the app's address into the address bar.")
        given = request.args.get("token", "")
        if hmac.compare_digest(given.encode(), self.token.encode()) or given in self._tickets:
            self._tickets.discard(given)
            session["admitted"] = True
            if request.method == "GET":  # keep the token out of the address bar
                query = urlencode([pair for pair in request.args.items() if pair[0] != "token"])
                return redirect(f"{request.base_url}?{query}".rstrip("?"))
        if not session.get("admitted"):
            abort(403, "Open the address that `review` printed in the terminal, with its token.")
        return None


def _protect(response: Response) -> Response:
    response.headers.update(HEADERS)
    if (response.mimetype or "").startswith("image/"):
        response.headers["Content-Security-Policy"] = INERT
    return response
