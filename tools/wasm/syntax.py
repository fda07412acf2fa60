"""Rewriting the Python that numba lacks into Python that it has."""

import ast
import copy
import zlib
from collections.abc import Callable
from typing import Any, cast

WORDS: dict[int, str] = {}  # the text behind each number that `number_of` gave


def number_of(word: str) -> int:
    """A device only ever compares strings, so each becomes a number."""
    WORDS[number := zlib.crc32(word.encode())] = word
    return number


def filled(template: str, **parts: ast.AST | list[ast.stmt]) -> list[Any]:
    """Return the statements of `template`, with each upper-case name replaced by its part."""

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> Any:
            return copy.deepcopy(parts.get(node.id, node))

        def visit_Expr(self, node: ast.Expr) -> Any:
            part = parts.get(getattr(node.value, "id", ""))
            return part if isinstance(part, list) else self.generic_visit(node)

    tree = ast.parse(template)
    for node in ast.walk(tree):
        for place in node._attributes:  # only the parts have lines that an error should name
            delattr(node, place)
    return Filler().visit(tree).body


def expression(template: str, **parts: ast.AST) -> ast.expr:
    return filled(template, **parts)[0].value


def names_in(node: ast.AST, context: type) -> set[str]:
    names = {
        each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, context)
    }
    return names | {each.arg for each in ast.walk(node) if context is ast.Store and isinstance(each, ast.arg)}


class Rewriter(ast.NodeTransformer):
    """Rewrites one function. Names with two leading underscores are those of `supplements`.

    `define` compiles a helper and `empty` makes a typed list; each returns a global name to call.
    """

    def __init__(
        self,
        function: ast.FunctionDef,
        define: Callable[[ast.FunctionDef], str],
        empty: Callable[[ast.expr], str],
    ) -> None:
        self._locals, self._define, self._empty = names_in(function, ast.Store), define, empty

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return ast.Constant(number_of(node.value)) if isinstance(node.value, str) else node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        return ast.Pass() if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        return ast.Pass()

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return filled("raise RuntimeError")[0]

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.AST]:
        """A `ValueError` guards a kernel against a programmer's slip, which Python's tests find."""
        raises = not node.orelse and isinstance(node.body[0], ast.Raise)
        if raises and ast.unparse(node.body[0]).startswith("raise ValueError"):
            return ast.Pass()
        named = [each for each in ast.walk(node.test) if isinstance(each, ast.NamedExpr)]
        if named and any(isinstance(each, ast.BoolOp | ast.IfExp) for each in ast.walk(node.test)):
            raise SyntaxError(f"Line {node.lineno}: use := only in a plain test.")
        before = [self.visit(ast.Assign([each.target], each.value)) for each in named]
        return [*before, self.generic_visit(node)]

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.AST:
        """numba loses the value of a `:=`, so `visit_If` assigns it first."""
        return expression(node.target.id)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        assert node.value is not None
        is_empty = isinstance(node.value, ast.List) and not node.value.elts
        value = expression(f"{self._empty(node.annotation)}()") if is_empty else node.value
        return self.visit(ast.copy_location(ast.Assign([node.target], value), node))

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        target = node.targets[0]
        if isinstance(target, ast.Attribute):
            node.value = expression(f"__like(VALUE, {ast.unparse(target)})", VALUE=node.value)
        elif isinstance(target, ast.Tuple) and isinstance(node.value, ast.Name | ast.Attribute):
            node.value = expression("__present(VALUE)", VALUE=node.value)
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        """numba does not learn from `x is None` that x is present on the other side."""
        self.generic_visit(node)
        if isinstance(node.test, ast.Compare) and isinstance(node.test.ops[0], ast.Is | ast.IsNot):
            side = "orelse" if isinstance(node.test.ops[0], ast.Is) else "body"
            tested = ast.dump(node.test.left)

            class Narrower(ast.NodeTransformer):
                def visit(self, part: ast.AST) -> ast.AST:
                    is_tested = ast.dump(part) == tested
                    return (
                        expression("__present(VALUE)", VALUE=part) if is_tested else self.generic_visit(part)
                    )

            setattr(node, side, Narrower().visit(getattr(node, side)))
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        return (
            expression("__matmul(A, B)", A=node.left, B=node.right)
            if isinstance(node.op, ast.MatMult)
            else node
        )

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> ast.AST:
        return self._loop(node, "__list = []\nLOOP\nreturn __list", "__list.append(EACH)")

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        return self.visit_ListComp(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name, named = ast.unparse(node.func), {each.arg: each.value for each in node.keywords}
        if name == "cast":
            return self.visit(node.args[1])
        if name == "any" and isinstance(node.args[0], ast.GeneratorExp):
            return self._loop(node.args[0], "LOOP\nreturn False", "if EACH: return True")
        if name == "all" and isinstance(node.args[0], ast.GeneratorExp):
            return self._loop(node.args[0], "LOOP\nreturn True", "if not EACH: return False")
        if name in ("sorted", "max", "min") and "key" in named:
            key = cast(ast.Lambda, named["key"])
            keyed = f"__{name}_by([each for each in ALL], [KEY for {key.args.args[0].arg} in ALL])"
            return self.visit(expression(keyed, ALL=node.args[0], KEY=key.body))
        if name in ("max", "min") and "default" in named:
            return self.visit(expression(f"__{name}_or(ALL, OR)", ALL=node.args[0], OR=named["default"]))
        if name == "replace":
            changes = "".join(f"__copy.{field} = {field}\n" for field in named)
            body = filled(f"__copy = __original.copied()\n{changes}return __copy")
            return self.visit(
                self._helper(["__original", *map(str, named)], body, [node.args[0], *named.values()])
            )
        return self.generic_visit(node)

    def _loop(self, node: ast.ListComp | ast.GeneratorExp, outside: str, inside: str) -> ast.expr:
        """Turn a comprehension into a call of a function with a loop."""
        body = filled(inside, EACH=node.elt)
        for clause in reversed(node.generators):
            for condition in reversed(clause.ifs):
                body = [ast.If(condition, body, [])]
            body = [ast.For(clause.target, clause.iter, body, [])]
        free = sorted(names_in(node, ast.Load) & self._locals - names_in(node, ast.Store))
        return self._helper(free, filled(outside, LOOP=body), [expression(name) for name in free])

    def _helper(self, parameters: list[str], body: list[ast.stmt], arguments: list[ast.expr]) -> ast.expr:
        (function,) = filled(f"def helper({', '.join(parameters)}):\n BODY", BODY=body)
        return ast.Call(expression(self._define(function)), arguments, [])
