"""Accuracy logs with the responses that a test chooses, and small data sets to score them on."""

import io
import json
import wave
from array import array

import pyarrow
import pyarrow.parquet
from PIL import Image

from mlc_mlperf.harness import job, untimed
from mlc_mlperf.harness.code import load_code
from tests.mlc_mlperf.plugins.built_in import benchmark

LOG = "mlperf_log_accuracy.json"
QWEN = "qwen3-vl-235b-a22b"


def code_of(name, file):
    return load_code(str(benchmark(name).file(file)))


def write_log(folder, responses):
    """`responses` are pairs of a sample's index and its bytes."""
    entries = [{"qsl_idx": index, "data": data.hex().upper()} for index, data in responses]
    (folder / LOG).write_text(json.dumps(entries))


def score(name, dataset, folder, responses, **fields):
    """The scores, and the last line of accuracy.txt."""
    write_log(folder, responses)
    workload, text = (
        benchmark(name).workload(dataset=str(dataset), **fields),
        folder / "accuracy.txt",
    )
    scores = untimed.score(job.Score(workload, str(folder / LOG), str(text)))
    return scores, text.read_text().splitlines()[-1]


def symbols(text, width="q"):
    return array(width, map(code_of("whisper", "task.py").SYMBOLS.index, text)).tobytes()


def write_speech(folder, transcripts):
    """Clip N has 100 (N + 1) frames, by which the scripted server tells them apart."""
    (folder / "clips").mkdir(parents=True)
    records = []
    for number, transcript in enumerate(transcripts):
        with wave.open(str(folder / f"clips/{number}.wav"), "wb") as sound:
            sound.setparams((1, 2, 16_000, 0, "NONE", ""))
            sound.writeframes(bytes(200 * (number + 1)))
        file = {"fname": f"/data/clips/{number}.wav", "duration": 1, "speed": 1}
        records.append({"transcript": transcript, "files": [file], "original_duration": 1})
    (folder / "dev-all-repack.json").write_text(json.dumps(records))
    return folder


def write_boxes(folder, boxes, pictures="val2017", file="annotations/instances_val2017.json"):
    """A picture of 200 by 100 for each list of (category, left, top, width, height)."""
    content = {"images": [], "annotations": [], "categories": [{"id": n} for n in (1, 2, 13)]}
    for path in (folder / pictures, (folder / file).parent):
        path.mkdir(parents=True, exist_ok=True)
    for number, found in enumerate(boxes):
        image = {"id": 900 - number, "file_name": f"{number:016x}.jpg", "width": 200, "height": 100}
        Image.new("RGB", (200, 100), "red").save(folder / pictures / image["file_name"])
        content["images"].append(image)
        for category, *box in found:
            ids = {"id": len(content["annotations"]) + 1, "image_id": image["id"]}
            sizes = {"bbox": box, "area": box[2] * box[3], "iscrowd": 0}
            content["annotations"].append({**ids, **sizes, "category_id": category})
    (folder / file).write_text(json.dumps(content))
    return folder


def write_products(file, categories):
    picture = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(picture, "JPEG")
    rows = [
        {
            "product_title": f"{file.stem} {number}",
            "product_description": "Size {M}, café",
            "product_image": {"bytes": picture.getvalue(), "path": None},
            "potential_product_categories": [category, "Men's > Other"],
            "ground_truth_category": category,
        }
        for number, category in enumerate(categories)
    ]
    file.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file, row_group_size=2)


def prepared_products(path, folder):
    folder.mkdir()
    row = benchmark(QWEN)
    return untimed.prepare(
        job.Prepare(row.workload(dataset=str(path)), row.data_module, str(folder))
    )


def product(category, **more):
    return json.dumps({"category": category, "brand": "b", "is_secondhand": False, **more})
