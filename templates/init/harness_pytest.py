"""Gives each pytest process, and so each xdist worker, its own copy of the stack's seeded databases.

Load it with `python -m pytest -p harness_pytest`. A conftest.py is too late, since settings are imported before it.
"""

import json
import os
import shlex
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

# If fixtures of a wider scope write data for several tests, make this "class", "module" or "session".
RESET_AFTER = "function"

# A suite that runs services shares their data, so its tests get no copies.
IS_ON = os.environ.get("HARNESS_TEST_STACK", "database") in ("database", "none")


class Copies:
    """A running `harness db`. The copies end with this process, however that ends."""

    def __init__(self):
        here = Path(__file__).resolve()
        scripts = [folder / "bin/harness" for folder in here.parents if (folder / "bin/harness").exists()]
        command = shlex.split(os.environ.get("HARNESS_COMMAND", "")) or scripts[:1] or ["harness"]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([*command, "db"], cwd=here.parent, stdin=pipe, stdout=pipe)
        answer = self.read()
        for name in answer["unset"]:
            os.environ.pop(name, None)
        os.environ.update(answer["env"])
        self.urls = answer["urls"]
        self.in_django = set()

    def reset(self, names):
        if names:
            self.process.stdin.write(f"reset {' '.join(names)}\n".encode())
            self.process.stdin.flush()
            self.read()

    def drop(self):
        self.process.communicate(b"drop\n")

    def read(self):
        answer = json.loads(self.process.stdout.readline() or '{"error": {"message": "harness db has ended"}}')
        if error := answer.get("error"):
            raise pytest.UsageError("\n".join([error["message"], *error.get("detail", []), error.get("hint") or ""]))
        return answer

    def names_for(self, settings):
        """The copies that one of Django's DATABASES leads to."""
        name, port = str(settings["NAME"]).lstrip("/"), str(settings["PORT"] or os.environ.get("PGPORT"))
        urls = {key: urlsplit(url) for key, url in self.urls.items()}
        return {key for key, url in urls.items() if unquote(url.path).lstrip("/") == name and str(url.port or port) == port}


copies = None


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    global copies
    if IS_ON:
        copies = Copies()
        early_config.add_cleanup(copies.drop)


def pytest_configure():
    if IS_ON and not copies:
        raise pytest.UsageError("harness_pytest was loaded too late: run python -m pytest -p harness_pytest")


@pytest.fixture(autouse=True, scope=RESET_AFTER)
def _harness_reset():
    yield
    if copies:
        copies.reset(copies.urls.keys() - copies.in_django)


def pytest_collection_finish(session):
    """Has Django use the copies as they are. It still builds a test database for any other, and rolls its tests back."""
    if not copies or not session.config.pluginmanager.has_plugin("django"):
        return
    from pytest_django.lazy_django import django_settings_is_configured

    if not django_settings_is_configured():
        return
    from django.db import connections
    from django.test import TransactionTestCase

    others = []
    for connection in connections.all():
        if names := copies.names_for(connection.settings_dict):
            copies.in_django |= names
            connection.creation.create_test_db = connection.creation.destroy_test_db = lambda *_, **__: None
        else:
            others.append(connection)

    # After a test that commits, Django would empty every table, the seed's rows included.
    flush = TransactionTestCase._fixture_teardown

    def restore(test):
        if others:
            flush(test)
        copies.reset(copies.in_django)

    TransactionTestCase._fixture_teardown = restore
