"""Pages and figures in Chromium, as a reader sees them."""

import os
import shutil
from contextlib import contextmanager

import numpy as np
import pytest

SMALLEST = 4.9  # points: journals ask for 5 or more
# A text's box is taller than its letters, so the ink is taken to fill the middle of it.
LABELS = """() => [...document.querySelectorAll("text")].filter((text) => text.textContent.trim()).map((text) => {
  const {x, y, width, height} = text.getBBox();
  const corners = [[0, 0.17], [1, 0.17], [1, 0.83], [0, 0.83]]
    .map(([u, v]) => new DOMPoint(x + u * width, y + v * height).matrixTransform(text.getScreenCTM()))
    .map((point) => [point.x, point.y]);
  return {text: text.textContent, size: parseFloat(getComputedStyle(text).fontSize), corners};
})"""


@contextmanager
def chromium():
    path = shutil.which("chromium")
    if path is None and not os.environ.get("PYPLSGROUP_REQUIRE_BROWSER"):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Chromium's sandbox does not start for root.
        yield playwright.chromium.launch(executable_path=path, chromium_sandbox=os.geteuid() != 0)


def _overlap(a, b):
    """Two rectangles, at any angles, lie apart if their shadows do along some side."""
    sides = np.vstack([np.diff(own[:3], axis=0) for own in (a, b)])
    first, second = a @ sides.T, b @ sides.T
    return np.all((first.min(axis=0) < second.max(axis=0)) & (second.min(axis=0) < first.max(axis=0)))


def label_faults(page, path):
    """The labels of an SVG file that are cut off, too small or on top of each other."""
    page.goto(path.resolve().as_uri())
    edge = page.evaluate("document.documentElement.getBoundingClientRect().toJSON()")
    labels, faults = page.evaluate(LABELS), []
    assert labels
    for k, label in enumerate(labels):
        own = label["corners"] = np.array(label["corners"])
        if own.min() < 0 or np.any(own > [edge["right"], edge["bottom"]]):
            faults.append(f"{path.name}: {label['text']!r} is cut off")
        if label["size"] < SMALLEST:
            faults.append(f"{path.name}: {label['text']!r} has {label['size']} points")
        covered = [other for other in labels[:k] if _overlap(own, other["corners"])]
        faults += [f"{path.name}: {label['text']!r} covers {other['text']!r}" for other in covered]
    return faults
