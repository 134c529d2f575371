from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from filelock import FileLock
from torch._inductor.codecache import get_lock_dir

from emb3dm.training.compiling import forget_unlinked_kernels


def test_only_a_library_that_nobody_is_linking_is_forgotten(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    (tmp_path / "ab").mkdir()
    killed, linking, whole = (tmp_path / "ab" / f"{key}.main.so" for key in ("killed", "linking", "whole"))
    killed.touch()
    linking.touch()
    whole.write_bytes(b"code")
    with ThreadPoolExecutor(1) as pool:
        with FileLock(Path(get_lock_dir(), "linking.lock")):
            forgetting = pool.submit(forget_unlinked_kernels)
            assert not wait([forgetting], 0.2).done
            linking.write_bytes(b"code")
        forgetting.result()
    assert sorted(tmp_path.glob("*/*.so")) == [linking, whole]
