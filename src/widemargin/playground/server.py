"""The page and its two requests, for this machine's browser alone."""

import logging
import mimetypes
import threading

from flask import Flask, Response, abort, request
from pydantic import ValidationError
from pydantic_core import to_json
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge
from werkzeug.serving import BaseWSGIServer, make_server

from widemargin.playground.presets import presets
from widemargin.playground.scene import scene_for
from widemargin.playground.state import MOST_POINTS, State

LOOPBACK = "127.0.0.1"
MOST_BYTES = 100_000
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_solving = threading.Lock()


def listen(port: int) -> BaseWSGIServer:
    logging.getLogger("werkzeug").setLevel(logging.WARNING)  # or a line for each move of a point
    mimetypes.add_type("text/javascript", ".js")  # Windows may have it as plain text
    return make_server(LOOPBACK, port, create_app(), threaded=True)


def create_app() -> Flask:
    app = Flask(__name__, static_url_path="")
    # Another site's name can be made to point at this machine, but not to pass for these.
    app.config.update(TRUSTED_HOSTS=[LOOPBACK, "localhost"], MAX_CONTENT_LENGTH=MOST_BYTES)

    @app.before_request
    def refuse_other_sites() -> None:
        own = f"{request.scheme}://{request.host}"
        if request.origin not in (None, own):
            abort(403, "Only the playground's own page may send it requests.")

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/presets")
    def starts() -> Response:
        return _json({"presets": presets(), "mostPoints": MOST_POINTS})

    @app.post("/solve")
    def solve() -> Response:
        if len(request.get_data()) >= MOST_BYTES:  # one of no stated length is cut off there
            abort(413)
        state = State.model_validate_json(request.get_data())
        with _solving:
            return _json(scene_for(state))

    @app.errorhandler(ValidationError)
    def malformed(error: ValidationError) -> Response:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:80] or "The request"
        return _json({"error": f"{place}: {first['msg']}."}, 400)

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Response:
        too_large = f"The request is over the limit of {MOST_BYTES:,} bytes."
        reason = too_large if isinstance(error, RequestEntityTooLarge) else error.description
        return _json({"error": reason}, error.code)

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    return app


def _json(content: object, status: int | None = 200) -> Response:
    """Infinity and NaN go as strings, which JavaScript's `Number` reads."""
    return Response(to_json(content, inf_nan_mode="strings"), status, mimetype="application/json")
