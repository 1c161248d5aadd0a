"""Reading labelled text, and training and measuring models on it."""

from pathlib import Path


def corpus(language: str = "en") -> list[Path]:
    """The files that the shipped model is trained on."""
    return sorted(Path(__file__).parents[1].glob("corpus/zh/*.txt" if language == "zh" else "corpus/*.txt"))
