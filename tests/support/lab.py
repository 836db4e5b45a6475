"""A JupyterLab of the test's own, in a browser that can reach nothing else."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat

SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}
PATIENCE = 240  # seconds
NOTEBOOK = "jupyterapp.shell.currentWidget"


class Lab:
    def __init__(self, page, folder):
        self.page, self.folder = page, folder

    def command(self, name, **arguments):
        script = "async ([name, given]) => { await jupyterapp.commands.execute(name, given); }"
        self.page.evaluate(script, [name, arguments])

    def open(self, name):
        self.command("docmanager:open", path=name)
        self.page.wait_for_function(f"{NOTEBOOK}.sessionContext?.session?.kernel?.status == 'idle'")

    def run(self, name, *sources):
        """Write a notebook of these cells, open it and run it."""
        cells = [nbformat.v4.new_code_cell(source) for source in sources]
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python"}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), self.folder / name)
        self.open(name)
        self.command("notebook:run-all-cells")

    def output(self, cell):
        return (
            self.page.locator(".jp-Notebook:visible .jp-Cell").nth(cell).locator(".jp-OutputArea")
        )

    def python(self, expression="None", *, after=""):
        """The repr of an expression in the open notebook's kernel, ``after`` a statement."""
        script = f"""async ([code, value]) => {{
            const kernel = {NOTEBOOK}.sessionContext.session.kernel;
            const request = kernel.requestExecute({{code, user_expressions: {{value}}}});
            return (await request.done).content;
        }}"""
        reply = self.page.evaluate(script, [after, expression])
        assert reply["status"] == reply["user_expressions"]["value"]["status"] == "ok", reply
        return reply["user_expressions"]["value"]["data"]["text/plain"]


@contextmanager
def started_lab(browser, home):
    """Fails at its end if the page threw an error, or asked another server."""
    folder, token = home / "work", secrets.token_hex()
    folder.mkdir()
    for name, values in SETTINGS.items():
        path = home / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    env = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    for name in ("JUPYTER_CONFIG", "JUPYTER_DATA", "JUPYTER_RUNTIME", "JUPYTERLAB_WORKSPACES"):
        env[f"{name}_DIR"] = str(home / name)
    env |= {"JUPYTERLAB_SETTINGS_DIR": str(home / "settings"), "JUPYTER_TOKEN": token}
    env["IPYTHONDIR"] = str(home / "ipython")
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        *("--LabApp.extension_manager=readonly", "--LanguageServerManager.autodetect=False"),
    ]
    with (home / "server.log").open("w") as log:
        command = [sys.executable, "-m", "jupyterlab", *options]
        server = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
    context = browser.new_context(viewport={"width": 1366, "height": 1000})
    context.set_default_timeout(1000 * PATIENCE)
    try:
        address = _address(server, home)
        faults = []

        def refuse(route):
            faults.append(route.request.url)
            route.abort()

        context.route(lambda url: not url.startswith((address, "blob:")), refuse)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(f"{address}lab?token={token}")
        page.wait_for_function("window.jupyterapp")
        page.evaluate("async () => { await jupyterapp.restored; }")
        yield Lab(page, folder)
        assert not faults, faults
    finally:
        context.close()
        server.terminate()
        server.wait()


def _address(server, home):
    """The server writes this file once it has a port."""
    page = home / "JUPYTER_RUNTIME" / f"jpserver-{server.pid}-open.html"
    for _ in range(10 * PATIENCE):
        assert server.poll() is None, (home / "server.log").read_text()
        if page.exists():
            return json.loads(page.with_name(f"jpserver-{server.pid}.json").read_text())["url"]
        time.sleep(0.1)
    raise TimeoutError("JupyterLab did not start")
