"""Text in the encoding that the user names."""

import gzip

import pytest
from reading import LATE, read

from leastwise.errors import DataError


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp1251", "Москва"),
        ("shift_jis", "ポスト表"),  # these hold the bytes of | and \
        ("cp1250", "Łódź"),
        ("mac_roman", "Köln"),
        ("utf-32", "東京"),
        ("utf-8", "東京"),
    ],
)
def test_a_named_encoding(save, encoding, word, pack):
    content = f"{word}|y\n" + "".join(f"{word}|{i}\n" for i in range(LATE))
    found = read(save(pack(content.encode(encoding))), encoding=encoding)
    assert found.columns == {word: [word] * LATE, "y": list(range(LATE))}


@pytest.mark.parametrize("content", [b"x,y\nK\xf6ln,1\n", b"y,x\n1,K\xc3"], ids=["wrong", "cut"])
def test_text_that_is_not_in_the_named_encoding(save, content):
    with pytest.raises(DataError, match=r"not in utf-8.*--encoding"):
        read(save(content), encoding="utf-8")
