"""Installs llama.cpp's server, and converts a small model for it. Both are kept.

`make small-model` runs this outside the sealed cluster, with `gguf`, `huggingface-hub` and `py-rattler`.
"""

import json
from pathlib import Path

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
_BUILD = 9222
_FOLDER = Path.home() / ".cache/reeval-tests"
_PREFIX = _FOLDER / f"llama.cpp-{_BUILD}"
SERVER = _PREFIX / "bin/llama-server"
WEIGHTS = _FOLDER / "smollm2-135m-instruct-q8.gguf"


def install_server() -> None:
    from reeval_cli.cluster import prerequisites

    prerequisites.create_conda_prefix(_PREFIX, f"llama.cpp =={_BUILD} cpu*")


def convert_model() -> None:
    import gguf
    from huggingface_hub import hf_hub_download

    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
        folder = Path(hf_hub_download(NAME, name)).parent
    config = json.loads((folder / "config.json").read_text())
    unfinished = WEIGHTS.with_suffix(".part")
    writer = gguf.GGUFWriter(unfinished, "llama")
    _add_shape(writer, config)
    _add_vocabulary(writer, folder)
    _add_tensors(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.rename(WEIGHTS)


def _add_shape(writer, config: dict) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_vocabulary(writer, folder: Path) -> None:
    import gguf

    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    numbers = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(numbers, key=numbers.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def _add_tensors(writer, folder: Path, config: dict) -> None:
    import gguf

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    kinds = gguf.GGMLQuantizationType
    with gguf.utility.SafetensorsLocal(folder / "model.safetensors") as tensors:
        for name, stored in tensors.items():
            values = gguf.dequantize(stored.mmap_bytes(), kinds[stored.dtype]).reshape(stored.shape)
            if count := heads.get(name.split(".")[-2]):
                # The published weights rotate a head's two halves against each other, and llama.cpp its neighbours.
                values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
            kind = kinds.Q8_0 if values.ndim == 2 else kinds.F32
            writer.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(values, kind), raw_dtype=kind)


if __name__ == "__main__":
    if not SERVER.exists():
        install_server()
    if not WEIGHTS.exists():
        convert_model()
