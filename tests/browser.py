"""Pages and figures in Chromium, as a reader sees them."""

import os
import shutil
from contextlib import contextmanager

import pytest

SMALLEST = 4.9  # points: journals ask for 5 or more
# A text's box is taller than its letters, so the ink is taken to fill the middle of it.
LABELS = """() => [...document.querySelectorAll("text")].filter((text) => text.textContent.trim()).map((text) => {
  const box = text.getBoundingClientRect();
  const {a, b} = text.getScreenCTM();
  const [dx, dy] = Math.abs(b) > Math.abs(a) ? [0.17 * box.width, 0] : [0, 0.17 * box.height];
  return {
    text: text.textContent, size: parseFloat(getComputedStyle(text).fontSize),
    left: box.left + dx, right: box.right - dx, top: box.top + dy, bottom: box.bottom - dy,
  };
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
    return a["left"] < b["right"] and b["left"] < a["right"] and a["top"] < b["bottom"] and b["top"] < a["bottom"]


def label_faults(page, path):
    """The labels of an SVG file that are cut off, too small or on top of each other."""
    page.goto(path.resolve().as_uri())
    edge = page.evaluate("document.documentElement.getBoundingClientRect().toJSON()")
    labels, faults = page.evaluate(LABELS), []
    assert labels
    for k, label in enumerate(labels):
        if min(label["left"], label["top"], edge["right"] - label["right"], edge["bottom"] - label["bottom"]) < 0:
            faults.append(f"{path.name}: {label['text']!r} is cut off")
        if label["size"] < SMALLEST:
            faults.append(f"{path.name}: {label['text']!r} has {label['size']} points")
        faults += [
            f"{path.name}: {label['text']!r} covers {other['text']!r}" for other in labels[:k] if _overlap(label, other)
        ]
    return faults
