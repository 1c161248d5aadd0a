"""Write a trained network as an int8 ONNX model."""

import tempfile
import warnings
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from tokenizers import Tokenizer

from nlp.runtime import NETWORK, TOKENIZER
from nlp.training.network import Network


def export(network: Network, tokenizer: Tokenizer, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    mask = torch.tensor([[1] * 9, [1] * 7 + [0] * 2])
    axes = {0: "window", 1: "token"}
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer's remarks on code inside transformers
        full = str(Path(scratch, NETWORK))
        torch.onnx.export(
            network,
            (mask * 5, mask),
            full,
            input_names=["ids", "mask"],
            output_names=["scores", "pointers"],
            dynamic_axes={"ids": axes, "mask": axes, "scores": axes, "pointers": {**axes, 3: "token"}},
            opset_version=17,
            dynamo=False,
        )
        optimize_model(full, opt_level=0).save_model_to_file(full)
        # Seven-bit weights cannot overflow on processors without VNNI, where eight-bit ones give wrong results.
        quantize_dynamic(
            full,
            folder / NETWORK,
            weight_type=QuantType.QInt8,
            per_channel=True,
            reduce_range=True,
            extra_options={"DefaultTensorType": 1},
        )
    tokenizer.save(str(folder / TOKENIZER), pretty=False)
