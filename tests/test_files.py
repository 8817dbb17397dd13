import errno
import os
import tempfile
from pathlib import Path

import pytest

import tastemix as tm
from tastemix.files import check_writable, replacing


def write_then_fail(path, error):
    with replacing(path) as stream:
        stream.write(b"half")
        raise error


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), tm.InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, error, raised):
    path = tmp_path / "kept"
    path.write_text("old")
    with pytest.raises(raised):
        write_then_fail(path, error)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    path = tmp_path / "private"
    path.touch(0o600)
    with replacing(path) as stream:
        stream.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.fixture
def own_folder():
    """A folder of an ordinary user's, who this process is for the test. Root may write anywhere."""
    before = os.geteuid()
    os.seteuid(before or 65534)
    try:
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            yield Path(folder)
    finally:
        os.seteuid(before)


def write_new(path):
    with replacing(path) as stream:
        stream.write(b"new")


@pytest.mark.parametrize("attempt", [check_writable, write_new])
class TestRefusals:
    def test_a_read_only_file_is_kept_even_from_root(self, tmp_path, attempt):
        (path := tmp_path / "kept").write_text("old")
        path.chmod(0o444)
        with pytest.raises(tm.InputError, match="read-only"):
            attempt(path)
        assert path.read_text() == "old"

    def test_a_file_that_only_others_may_write_is_kept(self, own_folder, attempt):
        (path := own_folder / "kept").write_text("old")
        path.chmod(0o464)
        with pytest.raises(tm.InputError, match="Permission denied"):
            attempt(path)
        assert path.read_text() == "old"

    def test_a_read_only_folder(self, own_folder, attempt):
        own_folder.chmod(0o555)
        with pytest.raises(tm.InputError, match="Permission denied"):
            attempt(own_folder / "new")

    @pytest.mark.parametrize("name", [".", "absent/new", "x" * 300, "loop"], ids=lambda n: n[:10])
    def test_names_that_cannot_be_files(self, tmp_path, attempt, name):
        (tmp_path / "loop").symlink_to("loop")
        with pytest.raises(tm.InputError, match="Cannot write"):
            attempt(tmp_path / name)


def test_a_check_leaves_nothing(tmp_path):
    check_writable(tmp_path / "new")
    assert list(tmp_path.iterdir()) == []
