import json
import shutil
from pathlib import Path

import mlc

CATEGORIES = {1: "person", 17: "cat", 47: "cup", 50: "spoon", 67: "dining table"}  # COCO's ids
# Each photograph's width and height, then its boxes as category, left, top, width and height.
# They are those that facebook/detr-resnet-50 scores above 0.9.
PHOTOGRAPHS = {
    "astronaut.png": (512, 512, [(1, 20, 14, 341, 497)]),
    "camera.png": (512, 512, [(1, 0, 63, 329, 447)]),
    "chelsea.png": (451, 300, [(17, 0, 0, 435, 300)]),
    "coffee.png": (
        600,
        400,
        [(67, 0, 1, 600, 395), (47, 171, 20, 240, 266), (50, 328, 64, 97, 263)],
    ),
}


def run(step: mlc.Step) -> dict[str, str]:
    source, folder = Path(step.env["MLC_TRIAL_IMAGES"]), step.work_dir / "boxes"
    for inner in ("val2017", "annotations"):
        (folder / inner).mkdir(parents=True, exist_ok=True)
    shutil.copy(source / "CREDITS.txt", folder)
    images: list[dict[str, object]] = []
    annotations: list[dict[str, object]] = []
    for number, (name, (width, height, boxes)) in enumerate(PHOTOGRAPHS.items(), 1):
        shutil.copy(source / name, folder / "val2017")
        images.append({"id": number, "file_name": name, "width": width, "height": height})
        for category, *box in boxes:
            owner = {"id": len(annotations) + 1, "image_id": number, "category_id": category}
            annotations.append({**owner, "bbox": box, "area": box[2] * box[3], "iscrowd": 0})
    content = {
        "info": {"description": "The boxes are model-labelled. CREDITS.txt has the photographers."},
        "images": images,
        "annotations": annotations,
        "categories": [{"id": number, "name": name} for number, name in CATEGORIES.items()],
    }
    (folder / "annotations/instances_val2017.json").write_text(json.dumps(content, indent=1))
    return {"MLC_TRIAL_BOXES": str(folder)}
