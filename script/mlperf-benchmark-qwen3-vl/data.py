"""Prepares the catalogue: a folder of numbered links to its Parquet files, and a row count."""

from __future__ import annotations

import io
import json
from pathlib import Path
from typing import Any

from mlc_mlperf.api import DataSource
from mlc_mlperf.tasks.datasets import malformed

PICTURE, CATEGORY = "product_image", "ground_truth_category"
PROMPT_COLUMNS = ["product_title", "product_description", "potential_product_categories", PICTURE]
_COUNT = "rows.txt"
_EXPECTED = "a Parquet file in the columns of Shopify's product catalogue, or a folder of them"


def count_records(path: Path) -> int:
    if not (path / _COUNT).is_file():
        problem = "it holds no Parquet file" if path.exists() else "it does not exist"
        raise malformed(path, problem, _EXPECTED)
    return int((path / _COUNT).read_text())


def parts_of(prepared: str) -> list[Path]:
    return sorted(Path(prepared).glob("part-*.parquet"))


def prepare(source: DataSource) -> Path:
    path, folder = source.path, source.folder
    if path.suffix == ".json":
        path = _write_trial(path, folder / "trial.parquet")
    found = [each for each in path.rglob("*") if each.suffix.lower() == ".parquet"] or [path]
    found.sort(key=lambda file: ("test" in (file.name[:4], file.parent.name), file))  # train first
    if not (rows := sum(map(_count_rows, found))):
        raise malformed(path, "it holds no products", _EXPECTED)
    for stale in parts_of(str(folder)):
        stale.unlink()
    for number, file in enumerate(found):
        target = file.name if file.parent == folder else file
        (folder / f"part-{number:06}.parquet").symlink_to(target)
    (folder / _COUNT).write_text(str(rows))
    return folder


def _count_rows(file: Path) -> int:
    import pyarrow
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(file)
        for column in (*PROMPT_COLUMNS, CATEGORY):
            if column not in table.schema_arrow.names:
                raise malformed(file, f"it has no column `{column}`", _EXPECTED)
        if table.read([CATEGORY])[CATEGORY].null_count:
            raise malformed(file, f"a row has no `{CATEGORY}`", _EXPECTED)
    except (OSError, pyarrow.ArrowException) as error:
        raise malformed(file, f"it is not a whole Parquet file ({error})", _EXPECTED) from None
    return int(table.metadata.num_rows)


def _write_trial(products: Path, file: Path) -> Path:
    """Write the trial's products as Parquet, drawing each one's picture from its shapes."""
    import pyarrow.parquet

    rows = json.loads(products.read_text(encoding="utf-8"))
    for row in rows:
        row[PICTURE] = {"bytes": _drawn(row.pop("drawing")), "path": ""}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file)
    return file


def _drawn(shapes: list[Any]) -> bytes:
    from PIL import Image, ImageDraw

    picture, file = Image.new("RGB", (256, 256), "white"), io.BytesIO()
    for shape, points, colour in shapes:
        getattr(ImageDraw.Draw(picture), shape)(points, colour)
    picture.save(file, "JPEG")
    return file.getvalue()
