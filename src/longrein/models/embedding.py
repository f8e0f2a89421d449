"""Search by meaning, with a sentence model in ONNX."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MODEL_FILE, TOKENIZER_FILE = "sentences.onnx", "tokenizer.json"
_MOST_TOKENS = 128
_BATCH = 16
_LEAST_SIMILARITY = 0.2


class Embedder(Struct, dict=True):
    name: str
    folder: Path

    def encoded(self, texts: Sequence[str]) -> list[bytes]:
        """Each text's vector, at one signed byte a dimension, which ranks as well as four."""
        vectors = self._vectors(texts)
        return [row.tobytes() for row in (vectors * 127 / abs(vectors).max(1, keepdims=True)).round().astype("int8")]

    def nearest(self, query: str, stored: Sequence[tuple[int, bytes]], most: int) -> dict[int, float]:
        """Scores for the nearest vectors, by key: each one's lead over the next best, as cosines lie close together."""
        import numpy

        if not stored:
            return {}
        matrix = numpy.frombuffer(b"".join(row for _, row in stored), "int8").reshape(len(stored), -1).astype("float32")
        cosines = matrix @ self._vectors([query])[0] / numpy.sqrt(numpy.einsum("ij,ij->i", matrix, matrix))
        best = numpy.argsort(-cosines)[: most + 1]
        floor = max(_LEAST_SIMILARITY, cosines[best[-1]] if len(best) > most else 0)
        return {stored[index][0]: float(cosines[index] - floor) for index in best if cosines[index] > floor}

    def _vectors(self, texts: Sequence[str]) -> Any:
        import numpy

        tokenizer, session = self._loaded
        order, rows = sorted(range(len(texts)), key=lambda index: len(texts[index])), dict[int, Any]()
        for start in range(0, len(order), _BATCH):  # alike in length, so that little is padding
            batch = tokenizer.encode_batch([texts[index] for index in order[start : start + _BATCH]])
            ids, mask = numpy.array([each.ids for each in batch]), numpy.array([each.attention_mask for each in batch])
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            states = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})[0]
            rows |= dict(zip(order[start:], (states * mask[..., None]).sum(1), strict=False))
        vectors = numpy.array([rows[index] for index in range(len(texts))], "float32")
        return vectors / numpy.linalg.norm(vectors, axis=1, keepdims=True)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Padding, Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        tokenizer = Tokenizer.from_file(str(self.folder / TOKENIZER_FILE))
        tokenizer.truncation, tokenizer.padding = Truncation(_MOST_TOKENS), Padding()
        session = onnxruntime.InferenceSession(self.folder / MODEL_FILE, providers=["CPUExecutionProvider"])
        return tokenizer.compile(), session
