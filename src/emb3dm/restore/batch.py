"""Running a model over files and folders, with no file lost or overwritten by accident."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from emb3dm.data.images import EXTENSIONS, checked_suffix, holding, write_photo
from emb3dm.data.photo import Photo
from emb3dm.data.walk import find_files
from emb3dm.errors import UserError, is_out_of_memory, listing
from emb3dm.progress import track
from emb3dm.threads import CORES, in_threads


def plan(inputs: Sequence[Path], out: Path, extension: str | None) -> tuple[dict[Path, Path], list[Path]]:
    """Each image's output path, and the other files found beside them."""
    suffix = extension and checked_suffix(extension, "--format")
    if not out.is_dir() and (out.exists() or out.suffix.lower() in EXTENSIONS):
        raise UserError(f"--out takes a folder, not the file {out}: results keep their own names")
    names: dict[Path, Path] = {}
    passed_over: list[Path] = []
    earlier: list[Path] = []
    for given in inputs:
        if given.is_file():
            names[given] = Path(given.name)
        elif given.is_dir():
            images, others = find_files(given)
            # Earlier results are not inputs, when `out` lies inside the folder.
            nested = given.resolve() in out.resolve().parents
            inside = {name for name in images if nested and (given / name).resolve().is_relative_to(out.resolve())}
            earlier += [given / name for name in sorted(inside)]
            names |= {given / name: name for name in images if name not in inside}
            passed_over += [given / name for name in others]
        else:
            raise UserError(f"{given} does not exist")
    if not names:
        raise UserError(f"no images ({', '.join(EXTENSIONS)}) in {', '.join(map(str, inputs))}")

    def renamed(name: Path) -> Path:
        if name.suffix.lower() not in EXTENSIONS:
            return name.with_name(name.name + (suffix or ".png"))
        return name.with_suffix(suffix) if suffix else name

    # Many file systems take names that differ only in letter case to be the same.
    wanted = Counter(str(renamed(name)).casefold() for name in names.values())
    targets = {}
    for source, name in names.items():
        target = renamed(name)
        if wanted[str(target).casefold()] > 1 and target != name:  # a.jpg beside a.png becomes a.jpg.png
            target = name.with_name(name.name + target.suffix)
        targets[source] = out / target

    taken = Counter(targets.values())
    if clashes := [source for source, target in targets.items() if taken[target] > 1]:
        raise UserError(f"these inputs would get the same output name; give their common parent:\n{listing(clashes)}")
    sources = {source.resolve() for source in targets}
    if clashes := [target for target in targets.values() if target.resolve() in sources]:
        raise UserError(f"--out {out} would overwrite inputs; choose another folder:\n{listing(clashes)}")
    if any(given.resolve() == out.resolve() for given in inputs):
        raise UserError(f"--out {out} is an input folder, so the results would be taken for inputs; choose another")
    results = {target.resolve() for target in targets.values()}
    if strangers := [path for path in earlier if path.resolve() not in results]:
        raise UserError(
            f"--out {out} lies in an input folder, and holds images that are no results of this command; "
            f"choose another folder:\n{listing(strangers)}"
        )
    return targets, passed_over


def unfinished(targets: dict[Path, Path]) -> tuple[dict[Path, Path], list[str]]:
    """Those with no result yet, and a message for each that may have one: a.jpg's was a.png until that joined it."""
    done = {target for target in targets.values() if target.exists()}
    work, doubts = {}, []
    for source, target in targets.items():
        if target in done:
            continue
        if target.stem == source.name and (former := target.with_stem(source.stem)) in done:
            doubts.append(f"{source}: {former} may be its result or its namesake's; delete that, or add --overwrite")
        else:
            work[source] = target
    return work, doubts


def convert(targets: dict[Path, Path], function: Callable[[Photo], Photo], name: str) -> list[str]:
    """Do every file that can be done, and return a message for each that cannot."""

    def one(source: Path) -> str | None:
        try:
            with holding(source) as photo:
                photo = replace(function(photo), disposable=True)
                write_photo(targets[source], photo)
        except (OSError, ValueError, RuntimeError, MemoryError) as error:
            cause = "there is not enough memory for it" if is_out_of_memory(error) else str(error)
            return f"{source}: {cause.removeprefix(f'{source}: ')}"
        return None

    # The model has threads of its own, which a spare worker would keep waiting.
    return [problem for problem in track(in_threads(one, targets, CORES), name, len(targets)) if problem]
