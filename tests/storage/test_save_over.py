"""Saving over a file changes its content, and nothing else about it."""

import os

import pytest

import hornbeam as hb

needs_root = pytest.mark.skipif(
    os.name != "posix" or os.geteuid() != 0, reason="Only root can give a file away."
)


@pytest.fixture
def model():
    return hb.DecisionTreeRegressor().fit([[0], [1]], [3, 4])


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "model.hornbeam"
    path.write_bytes(b"old")
    yield path
    assert list(tmp_path.iterdir()) == [path]


@needs_root
@pytest.mark.parametrize("may_give_away", [True, False])
def test_owner_group_and_permissions_stay(model, path, monkeypatch, may_give_away):
    def refuse(*arguments):
        raise PermissionError

    os.chown(path, 1234, 5678)
    path.chmod(0o660)
    os.utime(path, (0, 0))
    if not may_give_away:
        monkeypatch.setattr(os, "chown", refuse)
    model.save(path)
    found = path.stat()
    assert (found.st_uid, found.st_gid, found.st_mode & 0o777) == (1234, 5678, 0o660)
    assert found.st_mtime > 0
    assert hb.load(path).predict([[1]]) == [4]


def test_a_read_only_file_is_not_replaced(model, path):
    path.chmod(0o444)
    with pytest.raises(PermissionError, match=r"read-only.*model\.hornbeam"):
        model.save(path)
    assert path.read_bytes() == b"old"
