"""The GPU's code, run on the CPU."""

import pytest
import torch

from nlp import training
from nlp.analyzer import Analyzer, ModelError
from nlp.runtime import SHIPPED, Runtime
from nlp.training import markup


def labels(analyses):
    return {
        (index, m.start, m.end, m.certainty, m.change, m.significance, m.side, m.size_mm)
        for index, analysis in enumerate(analyses)
        for m in analysis.mentions
    }


def test_torch_and_onnx_give_the_same_labels_under_one_version():
    texts = [p.text for language in ("en", "zh") for p in markup.read(training.corpus(language)[:4]) if p.is_held_out]
    usual, other = Analyzer(threads=1), Analyzer(device="cpu:0")
    ours, theirs = labels(usual.analyze(texts)), labels(other.analyze(texts))
    assert len(ours & theirs) >= 0.985 * len(ours | theirs) > 150
    assert usual.version == other.version


def test_a_batch_that_does_not_fit_is_halved():
    runtime, texts = Runtime(SHIPPED, device="cpu:0"), [f"A nodule of {size} mm." for size in range(9)]
    wanted = {index: output.scores for index, output in runtime.run(texts)}

    def small_memory(_module, inputs):
        if len(inputs[0]) > 2:
            raise torch.OutOfMemoryError

    runtime.backend.network.register_forward_pre_hook(small_memory)
    found = dict(runtime.run(texts))
    assert all(found[index].scores == pytest.approx(wanted[index], abs=0.3) for index in range(9))
    assert runtime.backend.batch_tokens < 30


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_an_error_and_auto_is_not():
    with pytest.raises(ModelError, match="finds no GPU"):
        Analyzer(device="cuda")
    Analyzer(device="auto").check()
