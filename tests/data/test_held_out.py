from emb3dm.data.held_out import folder_pairs
from tests.helpers import write_pairs


def test_pairs_to_judge_on_may_lie_in_folders_that_name_any_parts(tmp_path):
    write_pairs(tmp_path / "Val Gardena/train station", range(2))
    write_pairs(tmp_path / "train", [2])
    assert [pair.split for pair in folder_pairs(tmp_path)] == ["test"] * 3
