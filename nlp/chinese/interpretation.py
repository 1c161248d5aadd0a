"""The mentions and findings that follow from a Chinese report's triplets. Runs no model."""

from nlp.analysis import Analysis
from nlp.chinese.mentions import mentions
from nlp.interpretation import with_mentions
from nlp.vocabulary.linking import Vocabulary


def interpreted(analysis: Analysis, vocabulary: Vocabulary) -> Analysis:
    return with_mentions(analysis, mentions(analysis.text, analysis.triplets, vocabulary), vocabulary)
