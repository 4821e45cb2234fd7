"""Drives headless Chromium through ChromeDriver."""

import os
import shutil
from contextlib import contextmanager

from selenium import webdriver

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--window-size=1280,900",
]


@contextmanager
def chromium():
    browser, driver = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    assert browser and driver, "The report's tests need chromium and chromedriver on PATH (Debian: chromium-driver)."
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    # With the driver named, Selenium downloads nothing.
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


def set_width(session, width):
    """Chromium's window cannot be as narrow as a phone, so the screen is emulated."""
    screen = {"width": width, "height": 844, "screenWidth": width, "screenHeight": 844}
    session.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen | {"deviceScaleFactor": 1, "mobile": False})
