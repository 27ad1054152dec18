"""The size of the paper's MLM update."""

LAYERS = 6
HEADS = 8
WIDTH = 256
SEQUENCES = 32
LENGTH = 256
PIECES = 32_000
DROPOUT = 0.1

TOKENS = SEQUENCES * LENGTH
PREDICTED = round(0.15 * TOKENS)

# 6 for each weight and token that passes through it, and 12 x width for each query-key pair.
MODEL_FLOPS = (
    6 * LAYERS * 12 * WIDTH**2 * TOKENS
    + 6 * PIECES * WIDTH * PREDICTED
    + 12 * WIDTH * LAYERS * SEQUENCES * LENGTH**2
)

MODEL_TOML = f"""
[model]
type = "xlm"
layers = {LAYERS}
heads = {HEADS}
width = {WIDTH}
dropout = {DROPOUT}
attention_dropout = {DROPOUT}
"""
