"""A model of random weights in SmolLM3's shape, which the real converter and engine take."""

import json

import numpy as np

TEMPLATE = '{{ strftime_now("%d") }}\n' + "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant:"


def tiny_smollm3():
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    vocabulary = [*map(chr, printable), *(chr(256 + n) for n in range(256 - len(printable))), "ab"]
    tokenizer = {
        "model": {"vocab": {text: n for n, text in enumerate(vocabulary)}, "merges": [["a", "b"]]},
        "added_tokens": [{"id": 257, "content": "<|im_end|>", "special": True}],
    }
    config = {"model_type": "smollm3", "vocab_size": 258, "bos_token_id": 257, "eos_token_id": 257, "hidden_size": 64}
    config |= {"intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 2}
    config |= {"max_position_embeddings": 8192, "rms_norm_eps": 1e-6, "rope_theta": 1e4}
    shapes = {"embed_tokens": (258, 64), "norm": (64,)}
    shapes |= {f"layers.0.{name}_layernorm": (64,) for name in ("input", "post_attention")}
    shapes |= {f"layers.0.self_attn.{name}_proj": (64, 64) for name in "qkvo"}
    shapes |= {f"layers.0.mlp.{name}_proj": (64, 64) for name in ("gate", "up", "down")}
    header, data, rng = {}, b"", np.random.default_rng(0)
    for name, shape in shapes.items():
        values = rng.normal(0, 0.02, shape).astype(np.float32) if len(shape) > 1 else np.ones(shape, np.float32)
        if name == "embed_tokens":
            values[94:] = 0  # so that it writes only ASCII
        raw = (values.view(np.uint32) >> 16).astype("<u2").tobytes()
        header[f"model.{name}.weight"] = {
            "dtype": "BF16",
            "shape": shape,
            "data_offsets": [len(data), len(data) + len(raw)],
        }
        data += raw
    encoded = json.dumps(header).encode()
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "chat_template.jinja": TEMPLATE.encode(),
        "model.safetensors": len(encoded).to_bytes(8, "little") + encoded + data,
    }
