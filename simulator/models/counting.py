"""Token counts for models whose own tokenizer is out of reach."""

from functools import cache
from typing import TYPE_CHECKING

from simulator.errors import LapseError

if TYPE_CHECKING:
    from tiktoken import Encoding

DEFAULT_ENCODING = "o200k_base"


def count_with_tiktoken(text: str, model_name: str) -> int:
    """Count with the model's encoding if tiktoken knows it. Control tokens in the text are text."""
    return len(_encoding(model_name).encode_ordinary(text))


def encoding_name(model_name: str) -> str:
    """`model_name` may start with a provider, as in `openai:gpt-4`."""
    import tiktoken

    try:
        return tiktoken.encoding_name_for_model(model_name.split(":", 1)[-1])
    except KeyError:
        return DEFAULT_ENCODING


@cache
def _encoding(model_name: str) -> "Encoding":
    import tiktoken

    name = encoding_name(model_name)
    try:
        return tiktoken.get_encoding(name)
    except (OSError, ValueError) as error:  # no network; a download with the wrong hash
        raise LapseError(
            f"Counting tokens for {model_name} needs tiktoken's {name} vocabulary, which is not cached and "
            "could not be downloaded. Run once with a network, set TIKTOKEN_CACHE_DIR to a folder that "
            "holds it, or use a memory policy that counts no tokens, such as window:N."
        ) from error
