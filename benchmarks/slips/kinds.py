"""The kinds of slip. Each is given a node and the whole notebook, and yields a node with the text to put there."""

import ast

CONVERSIONS = set(
    "to cuda cpu float long bool detach item unsqueeze squeeze flatten view reshape permute transpose t contiguous "
    "argmax mean sum sigmoid softmax astype clone expand repeat".split()
)
MODULES = ("torch", "np", "F", "nn", "nn.functional", "pd")
LOOKALIKES = [
    *("long float", "float double", "squeeze unsqueeze", "cat stack", "view permute", "argmax max", "size dim"),
    *("Conv1d Conv2d", "BatchNorm1d BatchNorm2d", "GRU LSTM", "append extend", "float32 float64", "iloc loc"),
    *("CrossEntropyLoss BCEWithLogitsLoss", "CrossEntropyLoss MSELoss", "BCEWithLogitsLoss BCELoss", "tensor Tensor"),
]


def operand(node):
    return f"({ast.unparse(node)})" if isinstance(node, ast.BinOp | ast.Compare | ast.IfExp) else ast.unparse(node)


def is_read(node):
    return isinstance(getattr(node, "ctx", None), ast.Load)


def drop_call(node, _):
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in CONVERSIONS:
        if ast.unparse(node.func.value) not in MODULES:
            yield node, operand(node.func.value)


def change_number(node, _):
    if isinstance(node, ast.Constant) and type(node.value) is int:
        for other in (node.value + 1, node.value - 1) if node.value < 8 else (node.value // 2, node.value * 2):
            yield node, str(other)


def swap_arguments(node, _):
    for at in range(len(node.args) - 1) if isinstance(node, ast.Call) else ():
        args = list(node.args)
        args[at], args[at + 1] = args[at + 1], args[at]
        yield node, ast.unparse(ast.Call(node.func, args, node.keywords))


def drop_keyword(node, _):
    for keyword in node.keywords if isinstance(node, ast.Call) else ():
        yield node, ast.unparse(ast.Call(node.func, node.args, [kept for kept in node.keywords if kept is not keyword]))


def drop_term(node, _):
    if isinstance(node, ast.BinOp) and isinstance(node.right, ast.Constant | ast.Name):
        yield node, operand(node.left)


def wrong_variable(node, tree):
    """One that is bound a few lines away."""
    if isinstance(node, ast.Name | ast.Attribute) and is_read(node):
        stored = [part for part in ast.walk(tree) if type(part) is type(node) and not is_read(part)]
        places = {ast.unparse(part): part.lineno for part in stored}
        if (name := ast.unparse(node)) in places:
            yield from ((node, other) for other, line in places.items() if abs(line - places[name]) <= 2)


def swap_targets(node, _):
    if isinstance(node, ast.Tuple) and not any(isinstance(part, ast.Constant | ast.Slice) for part in node.elts):
        for at in range(len(node.elts) - 1):
            parts = [ast.unparse(part) for part in node.elts]
            parts[at], parts[at + 1] = parts[at + 1], parts[at]
            yield node, f"({', '.join(parts)})"


def drop_part(node, _):
    """An index, a slice, or an attribute such as `.logits`."""
    is_field = isinstance(node, ast.Attribute) and node.attr in ("T", "logits", "loss", "values", "last_hidden_state")
    if is_read(node) and (is_field or isinstance(node, ast.Subscript)):
        yield node, operand(node.value)


def drop_wrapper(node, _):
    if isinstance(node, ast.Call) and node.args and not isinstance(node.args[0], ast.Starred | ast.Constant):
        yield node, operand(node.args[0])


def drop_statement(node, _):
    """Or only its assignment, of a variable that it also reads."""
    if is_update(node):
        yield node, ast.unparse(node.value)


def drop_brackets(node, _):
    if isinstance(node, ast.Call) and not node.args and not node.keywords:
        yield node, ast.unparse(node.func)
    if isinstance(node, ast.Starred):
        yield node, ast.unparse(node.value)
    if isinstance(node, ast.keyword) and node.arg is None:
        yield node, ast.unparse(node.value)


def lookalike(node, _):
    for pair in map(str.split, LOOKALIKES) if isinstance(node, ast.Attribute) else ():
        if node.attr in pair:
            yield node, f"{operand(node.value)}.{pair[1 - pair.index(node.attr)]}"


def flip(node, _):
    if isinstance(node, ast.Constant) and type(node.value) is bool:
        yield node, str(not node.value)
    signs = {ast.MatMult: "*", ast.Mult: "+", ast.Add: "-", ast.Sub: "+", ast.FloorDiv: "/"}
    if isinstance(node, ast.BinOp) and type(node.op) in signs:
        yield node, f"{operand(node.left)} {signs[type(node.op)]} {operand(node.right)}"


def wrong_key(node, tree):
    """Another of those that the notebook looks up in the same place."""
    if isinstance(node, ast.Subscript) and isinstance(getattr(node.slice, "value", None), str):
        lookups = (part for part in ast.walk(tree) if isinstance(part, ast.Subscript))
        same = (part.slice for part in lookups if ast.dump(part.value) == ast.dump(node.value))
        yield from ((node.slice, ast.unparse(key)) for key in same if isinstance(key, ast.Constant))


def add_step(node, _):
    """To the result of a call."""
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
        for step in ("[0]", ".squeeze()", ".unsqueeze(0)", ".T", ".float()", ".detach()", ".numpy()"):
            yield node.value, ast.unparse(node.value) + step


def is_update(node):
    return isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in map(ast.unparse, ast.walk(node.value))


def repeat_statement(node, _):
    if is_update(node) or (isinstance(node, ast.Expr) and "backward" in ast.unparse(node)):
        yield node, f"{ast.unparse(node)}\n{' ' * node.col_offset}{ast.unparse(node)}"


def misspell(node, _):
    """A key, an option, a keyword or an attribute gains or loses an s."""

    def other(word):
        return word.removesuffix("s") if word.endswith("s") else f"{word}s"

    if isinstance(node, ast.Constant) and type(node.value) is str and node.value.isidentifier():
        yield node, f'"{other(node.value)}"'
    if isinstance(node, ast.keyword) and node.arg:
        yield node, f"{other(node.arg)}={ast.unparse(node.value)}"
    if isinstance(node, ast.Attribute) and is_read(node):
        yield node, f"{operand(node.value)}.{other(node.attr)}"


BASIC = [drop_call, change_number, swap_arguments, drop_keyword, drop_term]
FURTHER = [wrong_variable, swap_targets, drop_part, drop_wrapper, drop_statement, drop_brackets, lookalike, flip]
KINDS = [*BASIC, *FURTHER, wrong_key, add_step, repeat_statement, misspell]
