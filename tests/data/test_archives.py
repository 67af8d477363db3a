import gzip
import zipfile
from pathlib import Path

import numpy as np
import pytest

from outsample.core.errors import InputError
from outsample.data.archives import blocks
from outsample.data.origin import Origin

TEXT = np.random.default_rng(1).bytes(700_000).hex().encode()


def unpack(name):
    return b"".join(blocks(Path(name), Origin(name)))


def write_zip(name, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(name, "w", method, compresslevel=1) as archive:
        for member, content in members.items():
            archive.writestr(member, content)


def test_the_content_decides_how_a_file_is_unpacked():
    Path("unpacked.csv.gz").write_bytes(TEXT)
    Path("packed.csv").write_bytes(gzip.compress(TEXT[:99], 1) + gzip.compress(TEXT[99:], 1))
    write_zip("a.zip", {"data/": b"", "data/b.csv": TEXT, "__MACOSX/._b.csv": b"x"})
    assert unpack("unpacked.csv.gz") == unpack("packed.csv") == unpack("a.zip") == TEXT


@pytest.mark.parametrize("name", ["a.gz", "a.zip"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole[:-4],
        lambda whole: whole[:5],
        lambda whole: whole[:5000] + b"\xff" * 50 + whole[5050:],
    ],
)
def test_a_cut_off_or_damaged_archive_is_refused(name, spoil):
    Path("a.gz").write_bytes(gzip.compress(TEXT, 1))
    write_zip("a.zip", {"a.csv": TEXT})
    Path(name).write_bytes(spoil(Path(name).read_bytes()))
    with pytest.raises(InputError, match=f"{name}: is cut off or damaged"):
        unpack(name)


@pytest.mark.parametrize("name", ["bomb.gz", "bomb.zip"])
def test_a_bomb_is_refused_long_before_its_end(name):
    zeros = bytes(10_000_000)
    if name == "bomb.gz":
        Path(name).write_bytes(gzip.compress(zeros) * 1000)
    else:
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.csv", zeros * 16)
    sizes = []
    with pytest.raises(InputError, match="zip bomb"):
        sizes.extend(len(block) for block in blocks(Path(name), Origin(name)))
    assert 0 < sum(sizes) < 150_000_000


def test_a_zip_that_is_not_one_plainly_packed_file_is_refused():
    write_zip("two.zip", {"a.csv": b"1", "b.csv": b"2"})
    write_zip("rare.zip", {"a.csv": b"1"}, zipfile.ZIP_BZIP2)
    with pytest.raises(InputError, match="holds 2 files"):
        unpack("two.zip")
    with pytest.raises(InputError, match="rare kind of compression"):
        unpack("rare.zip")
