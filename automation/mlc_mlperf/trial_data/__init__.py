"""Data for trial runs. The articles and questions are model-written, about invented places."""

from pathlib import Path

ARTICLES = Path(__file__).with_name("articles.json")
QUESTIONS = Path(__file__).with_name("questions.json")

# The photographs come from this package; `images.build_images` picks them out.
IMAGE_WHEEL = "scikit-image==0.25.2"
IMAGE_WHEEL_BYTES = 15_000_000
