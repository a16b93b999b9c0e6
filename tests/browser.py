"""Opens a report in headless Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

SCREENS = {"desktop": (1280, 720), "phone": (375, 667)}

_FAULTS = """() => {
  const all = selector => [...document.querySelectorAll(selector)];
  const box = element => element.getBoundingClientRect();
  const late = all(".answer").filter(card => box(card).bottom > innerHeight);
  all("details").forEach(details => details.open = true);
  const wide = all("main *").filter(e => !e.closest(".scrolls *, .track *")
    && (box(e).right > innerWidth || box(e).left < 0));
  return [
    ...late.map(card => `ends at ${box(card).bottom}: ${card.innerText}`),
    ...wide.map(element => `overflows: ${element.outerHTML.slice(0, 80)}`),
    ...all("img").filter(image => !image.naturalWidth).map(image => `not loaded: ${image.alt}`),
    ...(document.documentElement.scrollWidth > innerWidth ? ["scrolls sideways"] : []),
  ];
}"""


@contextmanager
def chromium():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@contextmanager
def opened(browser, report, screen="desktop"):
    """Fails if the page asks for anything. Its own policy is lifted, as it would hide that."""
    width, height = SCREENS[screen]
    viewport, asked = {"width": width, "height": height}, []
    with browser.new_context(viewport=viewport, offline=True, bypass_csp=True) as context:
        context.on("request", lambda request: asked.append(request.url))
        page = context.new_page()
        page.goto(report.as_uri())
        yield page
    assert asked == [report.as_uri()]


def layout_faults(page):
    """Answers past the first screen, anything past the sides, and pictures that did not load."""
    return page.evaluate(_FAULTS)
