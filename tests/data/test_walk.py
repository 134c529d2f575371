from emb3dm.data.walk import find_files
from tests.helpers import save, scene


def test_finding_skips_litter_and_link_loops(tmp_path):
    for name in ("a/1.PNG", "__MACOSX/a/1.png", "a/@eaDir/1.PNG/SYNOPHOTO_THUMB_M.jpg", "#recycle/2.png"):
        save(tmp_path / name, scene(0))
    for name in ("a/._1.png", "Thumbs.db", ".DS_Store", "notes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    (tmp_path / "b").symlink_to(tmp_path / "a")
    assert [[str(path) for path in paths] for paths in find_files(tmp_path)] == [["a/1.PNG", "b/1.PNG"], ["notes.txt"]]
