import pytest

from common import files

TEXT = "Sé brève.\nNo lists.\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "soul.MD").write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    assert files.read_text(tmp_path / "SOUL.md") == TEXT


@pytest.mark.parametrize(
    "raw", [b"Be brief and kind to everybody.\n\0\n", "Будь краток".encode("cp1251")]
)
def test_what_would_be_misread_is_refused_with_the_fix(tmp_path, raw):
    (tmp_path / "SOUL.md").write_bytes(raw)
    with pytest.raises(files.UnreadableFile, match=r"SOUL\.md .* Save it as UTF-8"):
        files.read_text(tmp_path / "SOUL.md")
