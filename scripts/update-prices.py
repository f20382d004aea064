#!/usr/bin/env python3
"""Writes agent/src/models/prices.csv from LiteLLM's model_prices_and_context_window.json.

    scripts/update-prices.py PATH/TO/model_prices_and_context_window.json

The `litellm` package on PyPI holds the same table, as model_prices_and_context_window_backup.json.
"""

import json
import re
import sys
from datetime import date
from pathlib import Path

MAKERS = ["anthropic", "openai", "gemini", "deepseek", "mistral", "xai"]
DATE = re.compile(r"-\d{4}-?\d{2}-?\d{2}$")
TIER = re.compile(r"input_cost_per_token_above_(\d+)k_tokens")
NOT_FOR_BUILDING = re.compile(r"^ft:|audio|realtime|search|robotics|computer-use|voxtral|-live|-tts")

# For models that LiteLLM does not list yet. Sonnet's input and output are from Anthropic's documentation. Its cache
# reads, and all of Opus's figures, are from resellers' lists.
UNLISTED = {
    ("anthropic", "claude-sonnet-5-6"): [2, 10, 0.1, 2.5],
    ("anthropic", "claude-opus-5-6"): [4, 20, 0.2, 5],
}


def rates(entry, tier=""):
    """Input, output, cache read and cache write. Cached tokens with no rate of their own cost as much as others."""

    def rate(name):
        return (entry.get(name + tier) or entry.get(name) or entry["input_cost_per_token" + tier]) * 1e6

    names = "input_cost_per_token output_cost_per_token cache_read_input_token_cost cache_creation_input_token_cost"
    return [rate(name) for name in names.split()]


def figures(entry):
    for match in filter(None, map(TIER.fullmatch, entry)):
        return rates(entry) + [int(match[1]) * 1000] + rates(entry, f"_above_{match[1]}k_tokens")
    return rates(entry)


def main(source):
    prices = dict(UNLISTED)
    for key, entry in json.loads(Path(source).read_text()).items():
        maker = entry.get("litellm_provider")
        name = key.removeprefix(f"{maker}/")
        is_priced = entry.get("input_cost_per_token") and entry.get("output_cost_per_token")
        is_chat = entry.get("mode") in ("chat", "responses") and not NOT_FOR_BUILDING.search(name)
        if maker in MAKERS and is_chat and is_priced:
            prices[maker, name] = figures(entry)

    lines = [
        f"# Written by scripts/update-prices.py on {date.today()}, in US dollars per million tokens.",
        "# Most figures are from LiteLLM's table (MIT licence, copyright 2023 Berri AI).",
        "# maker,model,input,output,cache read,cache write[,the prompt size above which these apply instead,...]",
    ]
    for (maker, name), row in sorted(prices.items()):
        # Siesta looks a dated id up without its date too.
        if not DATE.search(name) or prices.get((maker, DATE.sub("", name))) != row:
            lines.append(",".join([maker, name, *(f"{figure:.7g}" for figure in row)]))
    (Path(__file__).parent.parent / "agent/src/models/prices.csv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
