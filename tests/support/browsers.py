"""Chromium and Firefox behind one interface, for pages that are local files.

Each needs its WebDriver on the PATH (chromedriver, geckodriver), or named by CHROMEDRIVER or
GECKODRIVER. Nothing is downloaded, and the browsers start with their own networking off.
"""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.support.wait import WebDriverWait

_CHROMIUM_FLAGS = [
    "--headless",
    "--no-sandbox",  # which root, as in a container, cannot use
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-smooth-scrolling",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
_FIREFOX_SETTINGS = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "general.smoothScroll": False,
    "dom.w3c_touch_events.enabled": 1,
}


def _program(variable, *names):
    for name in (os.environ.get(variable, names[0]), *names):
        if shutil.which(name):
            return shutil.which(name)
    pytest.skip(f"{names[0]} is not on the PATH, and {variable} does not name it")


def _chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = _program("CHROMIUM", "chromium", "chromium-browser", "google-chrome")
    options.enable_bidi = True
    for flag in _CHROMIUM_FLAGS:
        options.add_argument(flag)
    service = webdriver.ChromeService(_program("CHROMEDRIVER", "chromedriver"))
    return webdriver.Chrome(options=options, service=service)


def _firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = _program("FIREFOX", "firefox-esr", "firefox")
    options.enable_bidi = True
    options.add_argument("-headless")
    for name, value in _FIREFOX_SETTINGS.items():
        options.set_preference(name, value)
    service = webdriver.FirefoxService(_program("GECKODRIVER", "geckodriver"))
    return webdriver.Firefox(options=options, service=service)


BROWSERS = {"chromium": _chromium, "firefox": _firefox}


class Tab:
    """A browser's one tab. Elements are named by CSS selectors."""

    def __init__(self, browser):
        self.driver = BROWSERS[browser]()
        self.errors = []
        self.driver.script.add_javascript_error_handler(
            lambda error: self.errors.append(error.text)
        )

    def open(self, address, width=1366, height=900):
        self.driver.get("about:blank")
        self.driver.browsing_context.set_viewport(
            context=self.driver.current_window_handle, viewport={"width": width, "height": height}
        )
        self.driver.get(address)

    def js(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def each(self, selector, expression):
        """``expression`` of each element ``e``."""
        every = "[...document.querySelectorAll(arguments[0])]"
        return self.js(f"{every}.map(e => {expression})", selector)

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def box(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")[0]

    def find(self, selector, text=None):
        at = 0 if text is None else self.texts(selector).index(text)
        return self.js("document.querySelectorAll(arguments[0])[arguments[1]]", selector, at)

    def click(self, selector, text=None):
        element = self.find(selector, text)
        self.js("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def focus(self, selector, text=None):
        self.js("arguments[0].focus()", self.find(selector, text))

    def press(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)

    def swipe(self, selector, right, down):
        """Drag one finger from the middle of an element."""
        actions = ActionBuilder(self.driver, mouse=PointerInput("touch", "finger"), duration=30)
        finger = actions.pointer_action.move_to(self.find(selector)).pointer_down()
        finger.move_by(right // 2, down // 2).move_by(right // 2, down // 2).pointer_up()
        actions.perform()

    def wait_until(self, holds):
        WebDriverWait(self.driver, 20, poll_frequency=0.05).until(lambda _: holds())
