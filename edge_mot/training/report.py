"""The report: one HTML page that needs no other file."""

import base64
import io
from html import escape

import cv2
import numpy as np
from matplotlib.figure import Figure

from edge_mot.outputs.drawing import Annotator
from edge_mot.pipeline.result import Result
from edge_mot.training.judging.trial import Trial

_WIDTH = 640
_POINTS = 200
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 82rem; margin: 2rem auto; padding: 0 1rem }
th, td { padding: 0.2rem 1rem 0.2rem 0; text-align: left; vertical-align: top }
img { max-width: 100% }
"""


def figures(trials: dict[str, Trial]) -> list[list[str]]:
    """A header, and a row for each detector."""
    rows = [["", "HOTA", "DetA", "Recall", "False a frame", "Frames/s"]]
    for name, trial in trials.items():
        score = trial.score
        shares = (f"{share:.1f}" for share in (score.hota(), score.detection(), 100 * score.recall))
        rows.append([name, *shares, f"{score.false_per_frame:.2f}", f"{trial.fps:.1f}"])
    return rows


def page(
    title: str,
    verdict: str,
    method: str,
    trials: dict[str, Trial],
    facts: dict[str, str],
    history: list[dict[str, float]],
) -> str:
    """`method` says what the trials were measured on, and `history` holds each step's losses."""
    header, *rows = ([escape(cell) for cell in row] for row in figures(trials))
    pictures = zip(*(trial.samples for trial in trials.values()), strict=True)
    facts = facts | {name: trial.description for name, trial in trials.items()}
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{escape(title)}</title><style>{_STYLE}</style>
<h1>{escape(title)}</h1>
<p><strong>{escape(verdict)}</strong></p>
{_table(header, rows)}
<p>{escape(method)}</p>
<h2>Sample frames</h2>
{_table([escape(name) for name in trials], [list(map(_sample, row)) for row in pictures])}
<h2>Losses</h2>
{_curves(history)}
<h2>The run</h2>
{_table([], [[escape(name), escape(text)] for name, text in facts.items()])}
</html>
"""


def _table(header: list[str], rows: list[list[str]]) -> str:
    """An HTML table, of cells that are HTML already."""
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table><tr>{''.join(f'<th>{cell}</th>' for cell in header)}</tr>{body}</table>"


def _picture(data: bytes, kind: str, alt: str) -> str:
    return f'<img alt="{alt}" src="data:image/{kind};base64,{base64.b64encode(data).decode()}">'


def _sample(result: Result) -> str:
    width, height = result.frame.size
    image = Annotator((_WIDTH, max(1, round(_WIDTH * height / width)))).draw(result)
    return _picture(cv2.imencode(".jpg", image)[1].tobytes(), "jpeg", f"Tracks on frame {result.index + 1}")


def _curves(history: list[dict[str, float]]) -> str:
    names = list(dict.fromkeys(name for losses in history for name in losses))
    figure = Figure((3.2 * len(names), 2.8), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        points = np.array([(step, losses[name]) for step, losses in enumerate(history, 1) if name in losses])
        means = [part.mean(axis=0) for part in np.array_split(points, min(_POINTS, len(points)))]
        axes.plot(*np.transpose(means))
        axes.set(title=name, xlabel="step", ylim=(0, None))
    figure.savefig(buffer := io.BytesIO(), format="png")
    return _picture(buffer.getvalue(), "png", "Loss curves")
