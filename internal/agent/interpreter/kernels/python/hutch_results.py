"""Values and exceptions, as the messages of results and errors."""

from __future__ import annotations

import base64
import contextlib
import io
import json
import math
import sys
import traceback
from typing import Any

# For each media type, its field in a result and the method that gives it.
FORMS = {
    "text/html": ("html", "_repr_html_"),
    "text/markdown": ("markdown", "_repr_markdown_"),
    "text/latex": ("latex", "_repr_latex_"),
    "application/javascript": ("javascript", "_repr_javascript_"),
    "image/svg+xml": ("svg", "_repr_svg_"),
    "image/png": ("png", "_repr_png_"),
    "image/jpeg": ("jpeg", "_repr_jpeg_"),
    "application/pdf": ("pdf", "_repr_pdf_"),
    "application/json": ("json", "_repr_json_"),
}

# A table, list or dictionary gets `data` or `json` only up to these sizes. Its other forms do not depend on them.
MAX_TABLE_CELLS = 100_000
MAX_JSON = 2 << 20

PLAIN = (int, float, bool, complex, str, bytes, type(None))


def bundle_of(value: Any) -> dict[str, Any]:
    """Gives a value's forms by media type, as IPython would."""
    bundle: dict[str, Any] = {}
    if not isinstance(value, type):
        bundle.update(_ask(value, "_repr_mimebundle_", include=None, exclude=None) or {})
        for media_type, (_, method) in FORMS.items():
            form = bundle.get(media_type) or _ask(value, method)
            if form is not None:
                bundle[media_type] = form
    if "text/plain" not in bundle:
        bundle["text/plain"] = repr(value)
    return bundle


def _ask(value: Any, method: str, **arguments: None) -> Any:
    if not hasattr(type(value), method):  # an instance, such as a mock, may claim to have every attribute
        return None
    try:
        form = getattr(value, method)(**arguments)
    except NotImplementedError:
        return None
    except Exception as failed:  # the other forms are still of use
        print(error(failed)["traceback"], file=sys.stderr)
        return None
    return form[0] if isinstance(form, tuple) and len(form) == 2 else form  # the second is metadata


def result(bundle: dict[str, Any], value: Any = None, *, main: bool = False) -> dict[str, Any]:
    """Makes the message for a bundle, with what else the value that it came from has to show."""
    message: dict[str, Any] = {"type": "result", "is_main_result": main}
    for media_type, form in bundle.items():
        if isinstance(form, bytes):
            form = form.decode(errors="replace") if media_type == "image/svg+xml" else base64.b64encode(form).decode()
        if media_type == "text/plain":
            message["text"] = str(form)
        elif media_type == "application/json":
            message["json"] = _as_json(form)
        elif media_type in FORMS:
            message[FORMS[media_type][0]] = str(form)
        else:
            message.setdefault("extra", {})[media_type] = _as_json(form)

    if isinstance(value, str):
        message["text"] = value
    elif isinstance(value, (list, dict)) and "json" not in message and len(value) <= MAX_TABLE_CELLS:
        with contextlib.suppress(TypeError, ValueError, RecursionError):
            if len(json.dumps(value, allow_nan=False)) <= MAX_JSON:
                message["json"] = value
    elif is_a(value, "pandas", "DataFrame") and value.size <= MAX_TABLE_CELLS:
        columns = {str(name): _cells_of(column) for name, column in value.items()}
        if len(json.dumps(columns)) <= MAX_JSON:
            message["data"] = columns
    elif is_a(value, "PIL.Image", "Image") and "png" not in message:  # PNG lacks its mode
        png = io.BytesIO()
        value.convert("RGBA").save(png, "PNG")
        message["png"] = base64.b64encode(png.getvalue()).decode()
    return message


def is_a(value: Any, module: str, name: str) -> bool:
    """Is isinstance for a class of a package that may not have been imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _cells_of(column: Any) -> list[Any]:
    return [None if missing else _as_json(cell) for cell, missing in zip(column.tolist(), column.isna())]


def _as_json(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, (str, int, type(None))):
        return value
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_as_json(item) for item in value]
    if is_a(value, "numpy", "ndarray") or is_a(value, "numpy", "number") or is_a(value, "numpy", "bool_"):
        plain = value.tolist()
        return str(value) if type(plain) is type(value) else _as_json(plain)
    return str(value)


def error(exception: BaseException) -> dict[str, Any]:
    """Makes the message for an exception."""
    described = traceback.TracebackException.from_exception(exception)
    pending = [described]
    while pending:
        link = pending.pop()
        frames = [frame for frame in link.stack if not _is_kernels(frame.filename)]
        if link is described:  # what comes before the cell only led to it: an event loop, or a parser
            first = next((i for i, frame in enumerate(frames) if frame.filename.startswith("<cell ")), 0)
            frames = frames[first:]
        link.stack[:] = frames
        pending += filter(None, [link.__cause__, link.__context__, *(getattr(link, "exceptions", None) or [])])
    try:
        value = str(exception)
    except Exception:
        value = "<str() of the exception failed>"
    text = "".join(described.format()).rstrip("\n")
    return {"type": "error", "name": type(exception).__name__, "value": value, "traceback": text}


def _is_kernels(filename: str) -> bool:
    return filename.startswith("<hutch_") or "/IPython/" in filename
