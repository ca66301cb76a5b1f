"""Review, mark and regrade a class in the browser. The app listens on this machine only, until Ctrl-C."""

import gc
import logging
import os
import socket
import threading
import webbrowser
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

import waitress

from .. import StaffError
from .access import Access
from .app import create_app
from .desk import Desk

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 2_000_000


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("grades", type=Path, metavar="GRADES", help="the folder that `batch` wrote")
    add("--no-browser", action="store_true", help="only print the address")
    add("--port", type=int, default=0, metavar="N", help="listen on this port (default: any free one)")


def run(args: Namespace) -> int:
    if not 0 <= args.port < 2**16:
        raise StaffError(f"--port must be from 0 to 65535, not {args.port}")
    try:
        listener = socket.create_server((HOST, args.port))
    except OSError as error:
        raise StaffError(f"can't listen on port {args.port} ({os.strerror(error.errno or 0)}): try another") from None
    with listener, closing(Desk(args.grades)) as desk:
        port = listener.getsockname()[1]
        access = Access(port)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        app = create_app(desk, access)
        server = waitress.create_server(app, sockets=[listener], threads=8, max_request_body_size=MAX_REQUEST_BYTES)
        gc.freeze()  # or a full collection goes through every record, in the middle of a request
        print(f"Reviewing {args.grades} at http://{HOST}:{port}/?token={access.token}")
        print("Each change is saved as you make it. Ctrl-C stops the app.", flush=True)
        if not args.no_browser:  # other users can read a browser's command line, so that gets a token for one use
            address = f"http://{HOST}:{port}/?token={access.ticket()}"
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.run()
    return 0
