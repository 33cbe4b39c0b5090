"""One self-contained HTML page for a run."""

import base64
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from kickabout.experiments.runs import Run
from kickabout.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = ["#1f6feb", "#e8710a", "#2da44e", "#8250df", "#cf222e", "#6e7781"]
STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "font.size": 9,
    "legend.edgecolor": "none",
    "text.parse_math": False,  # names that users chose stay text
}


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Media:
    caption: str
    kind: str  # a MIME type
    content: bytes

    @property
    def uri(self) -> str:
        return f"data:{self.kind};base64,{base64.b64encode(self.content).decode()}"


@dataclass
class Section:
    title: str
    text: str
    tables: list[Table] = field(default_factory=list)
    media: list[Media] = field(default_factory=list)

    @contextmanager
    def plot(self, caption: str, x: str, y: str, size: tuple[float, float] = (5.2, 3.3)) -> Iterator["Axes"]:
        import matplotlib
        from matplotlib.figure import Figure

        with matplotlib.rc_context(STYLE):
            figure = Figure(size, dpi=150, layout="constrained")
            axes = figure.subplots()
            axes.set(xlabel=x, ylabel=y)
            axes.set_prop_cycle(color=COLOURS)
            yield axes
            if axes.get_legend_handles_labels()[0]:
                axes.legend()
            picture = io.BytesIO()
            figure.savefig(picture, format="png")
        self.media.append(Media(caption, "image/png", picture.getvalue()))


def write_report(run: Run, sections: Sequence[Section]) -> None:
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    pages.filters["cell"] = lambda value: f"{value:.4g}" if isinstance(value, float) else value
    options = run.options.model_dump(by_alias=True, exclude={"out"}, exclude_none=True)
    page = pages.get_template("report.html.j2").render(command=run.command, sections=sections, options=options)
    write_atomically(run.writable("report.html"), page)
