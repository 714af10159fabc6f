"""What tokens cost. The prices are those that the library genai-prices carries: it is never asked to fetch any."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from pipeline.settings import Price

# Under a `price` of the user's, writing to the cache costs this many times the input, for five minutes and for an hour.
WRITE, HOUR_WRITE = 1.25, 2
BEDROCK_ID = re.compile(r"([a-z-]+\.)?[a-z]+\.[a-z]")  # How one starts, as in us.anthropic.claude or openai.gpt.
# A gateway's or a cloud's prefix and version. Any other suffix is another model.
_DECORATION = re.compile(r"^.*(anthropic|openai)\.|-v\d(:\d)?$")


@dataclass(frozen=True)
class Tokens:
    """The tokens of one request. `input` is the whole prompt, of which `cached` and `written` are parts."""

    input: int = 0
    cached: int = 0
    written: int = 0
    written_for_an_hour: int = 0  # A part of `written`.
    output: int = 0  # Thinking included.


def own_cost(price: Price, tokens: Tokens) -> float:
    fresh = max(tokens.input - tokens.cached - tokens.written, 0)
    written = tokens.written * WRITE + tokens.written_for_an_hour * (HOUR_WRITE - WRITE)
    cached = tokens.cached * (price.input if price.cached is None else price.cached)
    return ((fresh + written) * price.input + cached + tokens.output * price.output) / 1e6


@lru_cache(maxsize=4096)  # The meter adds up every request of a run before it lets the next one pass.
def listed_cost(model: str, tokens: Tokens) -> float | None:
    """Returns the dollars for one request, or None if the model has no price."""
    from genai_prices import Usage, calc_price

    # The library refuses parts that are larger than their whole, which a gateway may report.
    written = max(tokens.written, tokens.written_for_an_hour)
    usage = Usage(
        input_tokens=max(tokens.input, tokens.cached + written),
        cache_read_tokens=tokens.cached,
        cache_write_tokens=written,
        cache_write_1h_tokens=tokens.written_for_an_hour,
        output_tokens=tokens.output,
    )
    # The library leaves out most versions of Mythos. Each has the prices of the same version of Fable:
    # https://platform.claude.com/docs/en/models/fable-5/overview
    name = model.lower().rpartition("/")[2].replace("claude-mythos-5", "claude-fable-5")
    on_bedrock = [(name, "aws")] if BEDROCK_ID.match(name) else []
    for listed, provider in (*on_bedrock, (_DECORATION.sub("", name), None)):
        with suppress(LookupError):
            return float(calc_price(usage, listed, provider_id=provider).total_price)
    return None
