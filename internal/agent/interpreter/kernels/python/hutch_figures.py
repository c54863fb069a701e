"""A backend for matplotlib that shows figures as PNG results. It costs nothing until a cell imports pyplot."""

from __future__ import annotations

import io
import sys
from typing import Any, Callable

from hutch_results import is_a

BACKEND = "module://hutch_figures"  # this module

publish: Callable[[dict[str, Any]], None]


def install(publisher: Callable[[dict[str, Any]], None]) -> None:
    global publish
    publish = publisher
    sys.meta_path.insert(0, _PyplotWatcher())


class _PyplotWatcher:
    """Chooses the backend just before pyplot would. MPLBACKEND would reach children, which lack this module."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name == "matplotlib.pyplot":
            settings = sys.modules["matplotlib"].rcParams
            if not isinstance(dict.get(settings, "backend"), str):  # nobody has chosen; plain indexing would
                settings["backend"] = BACKEND


def __getattr__(name: str) -> Any:
    """Gives matplotlib the rest of a backend, which is Agg's."""
    if name not in ("FigureCanvas", "FigureManager"):
        raise AttributeError(name)
    from matplotlib.backend_bases import FigureManagerBase
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    class FigureManager(FigureManagerBase):  # type: ignore[misc]
        def show(self) -> None:
            publish(bundle_of(self.canvas.figure))

        @classmethod
        def pyplot_show(cls, **_: Any) -> None:
            show()

    class FigureCanvas(FigureCanvasAgg):  # type: ignore[misc]
        manager_class = FigureManager

    globals().update(FigureCanvas=FigureCanvas, FigureManager=FigureManager)
    return globals()[name]


def is_figure(value: Any) -> bool:
    return is_a(value, "matplotlib.figure", "Figure")


def bundle_of(figure: Any) -> dict[str, Any]:
    return {"text/plain": repr(figure), "image/png": png_of(figure)}


def png_of(figure: Any) -> bytes:
    """Also closes the figure, or it would be shown again when the cell ends."""
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close(figure)
    png = io.BytesIO()
    figure.savefig(png, format="png", bbox_inches="tight")
    return png.getvalue()


def show(*_: Any, **__: Any) -> None:
    """Shows and closes the open figures."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot is None or not hasattr(pyplot, "get_fignums"):  # a thread may be importing it
        return
    figures = [pyplot.figure(number) for number in pyplot.get_fignums()]
    pyplot.close("all")  # even if one cannot be drawn
    for figure in figures:
        if len(figure.get_children()) > 1:  # it has more than a background
            publish(bundle_of(figure))
