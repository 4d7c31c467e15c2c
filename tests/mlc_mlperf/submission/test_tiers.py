import pytest

from tests.mlc_mlperf.submission.samples import write


@pytest.mark.parametrize(
    ("model", "dice", "tiers"),
    [
        ("3d-unet-99", 0.862, ["3d-unet-99", "3d-unet-99.9"]),
        ("3d-unet-99", 0.855, ["3d-unet-99"]),
        ("3d-unet-99.9", 0.862, ["3d-unet-99", "3d-unet-99.9"]),
    ],
)
def test_the_higher_tier_needs_the_accuracy_in_every_scenario(desk, model, dice, tiers):
    system = desk.system({model: ["Offline", "SingleStream"]})
    write(system / model / "SingleStream/accuracy/accuracy.txt", f"Accuracy: mean = {dice}\n")
    desk.generate(both_tiers=True)
    verdict = desk.check()
    assert verdict.errors == []
    assert sorted(result.benchmark.name for result in verdict.results) == sorted(2 * tiers)
