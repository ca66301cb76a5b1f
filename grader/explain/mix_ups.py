"""What students write in place of what, and what they leave out."""

import ast
from typing import Any

OPERATORS: list[tuple[type[Any], ...]] = [
    (ast.Add, ast.Sub), (ast.Mult, ast.Div), (ast.Add, ast.Mult), (ast.Div, ast.FloorDiv), (ast.FloorDiv, ast.Mod),
    (ast.Mult, ast.MatMult), (ast.Mult, ast.Pow), (ast.BitAnd, ast.BitOr), (ast.And, ast.Or),
    (ast.Lt, ast.LtE, ast.Gt, ast.GtE), (ast.Eq, ast.NotEq), (ast.In, ast.NotIn), (ast.Is, ast.IsNot),
    (ast.Eq, ast.GtE), (ast.Eq, ast.LtE), (ast.NotEq, ast.Lt), (ast.NotEq, ast.Gt),
]  # fmt: skip
RELATIVES = [
    family.split()
    for family in """
    sum mean max amax prod|max min|argmax argmin|amax amin|maximum minimum|softmax log_softmax|sin cos|sigmoid tanh relu
    exp log|log log2|zeros ones empty|zeros randn|zeros_like ones_like|new_zeros new_ones|any all|floor ceil round
    tril triu|cat stack|lower upper|append extend|squeeze unsqueeze|mean median|sort argsort|rand randn|uniform_ normal_
    float long bool int|list set sorted|startswith endswith|strip rstrip lstrip|nlargest nsmallest|eval train
    repeat repeat_interleave|cross_entropy nll_loss|binary_cross_entropy binary_cross_entropy_with_logits
    CrossEntropyLoss NLLLoss|clip_grad_norm_ clip_grad_value_|ReLU Tanh Sigmoid|RNN GRU LSTM|sample choices
    values indices|no_grad enable_grad|sqrt square|reshape transpose|probs logits|clamp_min clamp_max
    keys values|randint randrange|gt ge lt le|eq ne
    """.strip()
    .replace("\n", "|")
    .split("|")
]
WRAPPINGS = [
    "-{}", "1 - {}", "~{}", "{}.exp()", "{}.log()", "{}.mean()", "{}.sum()", "{}.float()", "{}.long()", "{}.cpu()",
    "{}.transpose(-1, -2)", "{}.transpose(0, 1)", "{}.transpose(1, 2)", "{}.tanh()", "{}.sigmoid()", "{}.relu()",
    "{}.softmax(-1)", "{}.log_softmax(-1)", "{}.log_softmax(0)", "{}.squeeze(-1)", "{}.unsqueeze(0)", "{}.unsqueeze(1)",
    "{}.unsqueeze(-1)", "{}.contiguous()", "{}.clone()", "{}.lower()", "{}.argsort()", "{}.abs()",
    "{}[::-1]", "{}.to(next(self.parameters()).device)",
    "{}[0]", "{}[-1]", "{}[:-1]", "{}[1:]",
]  # fmt: skip
KEYWORDS = {
    "sum|mean|max|argmax|norm|cat|softmax|squeeze|normalize|cosine": ["dim=0", "dim=1", "dim=-1", "keepdim=True"],
    "sort": ["reverse=True", "descending=True"],
    "RNN|GRU|LSTM|pad": ["batch_first=True", "enforce_sorted=False"],
    "dropout": ["training=self.training"],
    "DataLoader": ["shuffle=True"],
    "tensor|zeros|ones|full|arange": ["dtype=torch.long", "dtype=torch.bool", "dtype=torch.float32"],
    "register_buffer": ["persistent=False"],
    "tri[lu]": ["diagonal=1"],
}
MODULES = {"torch", "F", "nn", "np", "math", "random", "self", "re", "heapq", "unicodedata", "string", "itertools"}
