"""The files that a path or a pattern names."""

import glob
from pathlib import Path

from triage_audit.errors import SourceError


def matching(url: str, folder: Path) -> list[Path]:
    exact = folder / Path(url).expanduser()
    if exact.is_file():
        return [exact]
    names = glob.glob(str(Path(url).expanduser()), root_dir=folder, recursive=True)  # noqa: PTH207
    # Excel keeps a lock file, ~$name.xlsx, beside an open workbook.
    paths = [folder / name for name in sorted(names) if not Path(name).name.startswith("~$")]
    if paths := [path for path in paths if path.is_file()]:
        return paths
    hint = " For a folder, give a pattern such as exports/*.csv." if exact.is_dir() else ""
    raise SourceError(f"No file matches {exact}.{hint}")
