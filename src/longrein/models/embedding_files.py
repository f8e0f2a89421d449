"""Downloads a sentence model. Where the hub or its mirror has no ONNX file, one is built from the BERT weights."""

import json
from pathlib import Path
from typing import Any

from longrein.core.errors import ConfigError
from longrein.models.embedding import MODEL_FILE, TOKENIZER_FILE
from longrein.models.local.download import Progress
from longrein.models.local.hub import ModelHub

_READY_MADE = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "onnx/model.onnx")
_WEIGHTS = ("config.json", "model.safetensors")


def fetch_model(repo: str, folder: Path, progress: Progress) -> None:
    files = {file.path: file for file in ModelHub(progress).files(repo)}
    wanted = [name for name in _READY_MADE if name in files][:1] or list(_WEIGHTS)
    if not {TOKENIZER_FILE, *wanted} <= set(files):
        raise ConfigError(f"{repo} has no {TOKENIZER_FILE} with ONNX or safetensors weights. Choose another model.")
    folder.mkdir(parents=True, exist_ok=True)
    files[TOKENIZER_FILE].download(folder)
    paths = [files[name].download(folder) for name in wanted]
    made = paths[0]
    if len(paths) > 1:
        config, weights = paths
        made = folder / "built.part"
        _build(json.loads(config.read_bytes()), weights, made)
        weights.unlink()
    made.replace(folder / MODEL_FILE)


def _build(config: dict[str, Any], source: Path, target: Path) -> None:
    import numpy
    import onnx
    from onnx import TensorProto, helper, numpy_helper
    from safetensors.numpy import load_file

    if config.get("model_type") != "bert":
        raise ConfigError("Only BERT weights can be converted. Choose a model that has an ONNX file.")
    weights, nodes, constants = load_file(source), list[Any](), list[Any]()
    width, heads = config["hidden_size"], config["num_attention_heads"]

    def op(kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else f"c{len(nodes)}_{n}" for n, each in enumerate(inputs)]
        pairs = zip(inputs, names, strict=True)
        constants.extend(numpy_helper.from_array(numpy.asarray(v), n) for v, n in pairs if not isinstance(v, str))
        nodes.append(helper.make_node(kind, names, [f"n{len(nodes)}"], **attributes))
        return f"n{len(nodes) - 1}"

    def dense(x: str, name: str) -> str:
        return op("Add", op("MatMul", x, weights[f"{name}.weight"].T), weights[f"{name}.bias"])

    def normal(x: str, name: str) -> str:
        scale, bias = (weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return op("LayerNormalization", x, scale, bias, epsilon=config["layer_norm_eps"])

    def by_head(x: str, name: str, order: list[int]) -> str:
        return op("Transpose", op("Reshape", dense(x, name), [0, 0, heads, -1]), perm=order)

    word, place, kind = (weights[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type"))
    words = op("Cast", op("Gather", word.astype("float16"), "input_ids"), to=TensorProto.FLOAT)
    places = op("Slice", place + kind[0], [0], op("Shape", "input_ids", start=1))
    x = normal(op("Add", words, places), "embeddings")
    mask = op("Unsqueeze", op("Cast", "attention_mask", to=TensorProto.FLOAT), [1, 2])
    penalty = op("Mul", op("Sub", mask, numpy.float32(1)), numpy.float32(1e4))
    for layer in (f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])):
        query, value = (by_head(x, f"{layer}.attention.self.{part}", [0, 2, 1, 3]) for part in ("query", "value"))
        scores = op("MatMul", query, by_head(x, f"{layer}.attention.self.key", [0, 2, 3, 1]))
        shares = op("Softmax", op("Add", op("Div", scores, numpy.float32((width / heads) ** 0.5)), penalty))
        mixed = op("Reshape", op("Transpose", op("MatMul", shares, value), perm=[0, 2, 1, 3]), [0, 0, width])
        x = normal(op("Add", x, dense(mixed, f"{layer}.attention.output.dense")), f"{layer}.attention.output")
        inner = op("Gelu", dense(x, f"{layer}.intermediate.dense"))
        x = normal(op("Add", x, dense(inner, f"{layer}.output.dense")), f"{layer}.output")
    inputs = [helper.make_tensor_value_info(n, TensorProto.INT64, ["b", "t"]) for n in ("input_ids", "attention_mask")]
    output = helper.make_tensor_value_info(x, TensorProto.FLOAT, ["b", "t", width])
    graph = helper.make_graph(nodes, "bert", inputs, [output], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    onnx.save(model, target, format="protobuf")
