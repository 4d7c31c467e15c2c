import shutil

import mlc
from mlc.basics.wheels import Wheels
from mlc_mlperf.trial_data import IMAGE_WHEEL, IMAGE_WHEEL_BYTES
from mlc_mlperf.trial_data.images import build_images


def plan(step: mlc.Step) -> mlc.Plan:
    wheels = Wheels(step, IMAGE_WHEEL, [])
    known = wheels.known()
    downloads = wheels.missing(known) if known else [(IMAGE_WHEEL, IMAGE_WHEEL_BYTES)]
    return mlc.Plan(downloads=downloads, disk=4 * IMAGE_WHEEL_BYTES)


def run(step: mlc.Step) -> dict[str, str]:
    unpacked = step.work_dir / "package"
    Wheels(step, IMAGE_WHEEL, []).install_alone(IMAGE_WHEEL, unpacked)
    images = build_images(unpacked, step.work_dir / "images")
    shutil.rmtree(unpacked)
    return {"MLC_TRIAL_IMAGES": str(images)}
