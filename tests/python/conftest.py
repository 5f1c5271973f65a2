import subprocess
import sys

import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def program():
    """Runs `whilst`, and checks its exit status."""

    def run(*arguments, status=0):
        done = subprocess.run(
            [sys.executable, "-m", "whilst", *arguments], capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done

    return run
