"""Writes SmolLM3's published safetensors as a 4-bit GGUF file, one block of rows at a time."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal
from msgspec import Struct
from numpy.typing import NDArray

from longrein.models.local.download import Progress

_ROWS_AT_ONCE = 2048
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_Kind = gguf.GGMLQuantizationType


class _Tensor(Struct, frozen=True):
    name: str
    raw: NDArray[Any]  # mapped from the file, not read

    @property
    def kind(self) -> gguf.GGMLQuantizationType:
        if self.raw.ndim == 1:
            return _Kind.F32
        # The embedding is the output layer as well, where rounding costs most.
        return _Kind.Q8_0 if self.name.startswith(("model.embed_tokens", "lm_head")) else _Kind.Q4_0


def convert(folder: Path, target: Path, progress: Progress) -> None:
    config = json.loads((folder / "config.json").read_text("utf-8"))
    tensors = [tensor for shard in sorted(folder.glob("*.safetensors")) for tensor in _tensors(shard)]
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    writer = gguf.GGUFWriter(target, "smollm3")
    _describe_network(writer, config)
    _describe_tokenizer(writer, folder, config)
    for tensor in tensors:
        size = int(np.prod(gguf.quant_shape_to_byte_shape(tensor.raw.shape, tensor.kind)))
        name = f"{names[tensor.name.removesuffix('.weight')]}.weight"
        writer.add_tensor_info(name, tensor.raw.shape, np.dtype(np.float32), size, tensor.kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    done, total = 0, sum(tensor.raw.nbytes for tensor in tensors)
    for tensor in tensors:
        writer.write_tensor_data(_quantised(tensor, config["hidden_size"] // config["num_attention_heads"]))
        progress("Converting to 4 bits", done := done + tensor.raw.nbytes, total)
    writer.close()


def _tensors(shard: Path) -> Iterator[_Tensor]:
    for name, entry in SafetensorsLocal(shard).tensors.items():
        yield _Tensor(name, np.memmap(shard, _STORED_AS[entry.dtype], "r", entry.data_range.offset, entry.shape))


def _quantised(tensor: _Tensor, head_size: int) -> NDArray[Any]:
    order = np.arange(len(tensor.raw))
    if tensor.name.endswith(("q_proj.weight", "k_proj.weight")):
        # Transformers pairs row i of a head with row i + half for the rotary encoding; llama.cpp pairs neighbours.
        within = order % head_size
        order += within // 2 + within % 2 * (head_size // 2) - within
    blocks = (_floats(tensor.raw[order[row : row + _ROWS_AT_ONCE]]) for row in range(0, len(order), _ROWS_AT_ONCE))
    return np.concatenate([gguf.quants.quantize(block, tensor.kind) for block in blocks])


def _floats(raw: NDArray[Any]) -> NDArray[np.float32]:
    if raw.dtype.kind == "u":  # bfloat16 is the upper half of a float32
        return (raw.astype(np.uint32) << 16).view(np.float32)
    return raw.astype(np.float32)


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_name("SmolLM3")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    for add, key in (
        (writer.add_vocab_size, "vocab_size"),
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_rope_freq_base, "rope_theta"),
        (writer.add_bos_token_id, "bos_token_id"),
        (writer.add_eos_token_id, "eos_token_id"),
    ):
        add(config[key])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text("utf-8"))
    texts = [f"[PAD{number}]" for number in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(texts)
    for text, number in tokenizer["model"]["vocab"].items():
        texts[number], kinds[number] = text, gguf.TokenType.NORMAL
    for token in tokenizer["added_tokens"]:
        texts[token["id"]] = token["content"]
        kinds[token["id"]] = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe")  # llama.cpp's name for Llama 3's splitting without a leading BOS
    writer.add_add_bos_token(False)
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_chat_template((folder / "chat_template.jinja").read_text("utf-8"))
