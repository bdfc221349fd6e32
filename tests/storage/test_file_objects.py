"""`save` and `load` on open files and streams."""

import gzip
import io
import zipfile

import pytest

import hornbeam as hb

MODEL = hb.DecisionTreeClassifier().fit([[0], [1], [2]], list("abc"))


def saved():
    MODEL.save(buffer := io.BytesIO())
    return buffer.getvalue()


class Trickle(io.RawIOBase):
    """A stream that cannot seek, and gives a few bytes at a time."""

    def __init__(self, content):
        self.source = io.BytesIO(content)

    def readinto(self, buffer):
        return self.source.readinto(memoryview(buffer)[:5])


def test_a_file_object_gets_the_bytes_of_a_path(tmp_path):
    MODEL.save(tmp_path / "model")
    assert saved() == (tmp_path / "model").read_bytes()


def test_a_file_is_used_from_its_position_and_left_open():
    buffer = io.BytesIO()
    buffer.write(b"abc")
    MODEL.save(buffer)
    buffer.seek(3)
    assert hb.load(buffer).to_text() == MODEL.to_text()
    assert buffer.getvalue() == b"abc" + saved()


def test_archives_and_streams(tmp_path):
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive, archive.open("model", "w") as file:
        MODEL.save(file)
    with gzip.open(tmp_path / "gz", "wb") as file:
        MODEL.save(file)
    with zipfile.ZipFile(tmp_path / "zip") as archive:
        for source in archive.open("model"), gzip.open(tmp_path / "gz"), Trickle(saved()):  # noqa: SIM115
            with source:
                assert hb.load(source).to_text() == MODEL.to_text()


def test_a_stream_that_ends_early():
    with pytest.raises(ValueError, match="bytes in place of"):
        hb.load(Trickle(saved()[:-1]))


def test_a_buffer_that_was_not_rewound():
    MODEL.save(buffer := io.BytesIO())
    with pytest.raises(ValueError, match=r"seek\(0\)"):
        hb.load(buffer)


@pytest.mark.parametrize("wrong", [io.StringIO(), saved(), 1, None], ids=type)
def test_what_is_neither_a_path_nor_a_binary_file(wrong):
    for call in MODEL.save, hb.load:
        with pytest.raises(TypeError, match=r"'path'.*binary mode.*BytesIO"):
            call(wrong)
