"""Parsing a formula such as `log(y) ~ a * b + C(g)` into a Design. Nothing in it is ever evaluated."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn

from regfuncs.core.design import CALENDARS, Design, Expression, Part, Variable, bare, inputs_in, powers
from regfuncs.core.layout import MAX_DEGREE, MAX_FACTORS, MAX_TERMS
from regfuncs.errors import InputError

MAX_LENGTH, MAX_DEPTH = 10_000, 50
FUNCTIONS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")
_KNOWN = ", ".join([*FUNCTIONS, "I", "C", "poly", *CALENDARS])
NUMERAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(
    rf"""\s*(?:(?P<number>{NUMERAL}(?![\w.]))"""
    r"""|(?P<name>[^\W\d][^\s\x00-\x2d/:-@\[-^`{-\x7f]*)|`(?P<quoted>(?:[^`]|``)+)`"""
    r"""|(?P<text>'(?:[^']|'')*'|"(?:[^"]|"")*")|(?P<sign>\*\*|\S))"""
)

_ONLY_SUMS = "absorbed categories are joined by +; to absorb their combinations, make one column of them"

Effects = list[frozenset[int]]


class Token(NamedTuple):
    kind: str
    text: str
    start: int


class Sum(NamedTuple):
    effects: Effects
    intercept: bool | None = None  # None if nothing is said of it


def is_formula(text: object) -> bool:
    """Or was meant for one, as y = x was. The parser then says what is wrong."""
    return isinstance(text, str) and ("~" in text or "=" in text)


def names_in(formula: str) -> list[str]:
    """The columns that a formula names, the left side's first."""
    design = parse(formula, str, ["\0"])
    return [name for name in dict.fromkeys(design.observed + design.predictors) if name != "\0"]


def parse(formula: str, find: Callable[[str], str] = str, columns: Sequence[str] = ()) -> Design:
    """`find` gives a column's own spelling of a name. A dot stands for the `columns` that are not on the left."""
    return _Parser(formula, find, columns).design()


class _Parser:
    def __init__(self, formula: str, find: Callable[[str], str], columns: Sequence[str]) -> None:
        if len(formula) > MAX_LENGTH:
            raise InputError(f"the formula has {len(formula):,} characters, and the limit is {MAX_LENGTH:,}")
        self.formula, self.find, self.columns = formula, find, columns
        found = [(str(match.lastgroup), match) for match in _TOKEN.finditer(formula.rstrip())]
        self.tokens = [Token(kind, match[kind], match.start(kind) - (kind == "quoted")) for kind, match in found]
        self.tokens = [token._replace(text="^") if token[:2] == ("sign", "**") else token for token in self.tokens]
        self.tokens.append(Token("end", "", len(formula.rstrip())))
        self.at = self.depth = 0
        self.variables: dict[Variable, int] = {}

    def design(self) -> Design:
        self.response = self.arithmetic()
        left = Design("", self.response, (), ()).observed
        if not left:
            self.fail("the left side names no column", self.tokens[0])
        self.expect("~", "~ between the response and the predictors")
        absorbed = self.absorbed()
        taken = Design("", self.response, (), (), absorbed=absorbed).inputs
        self.columns = [name for name in self.columns if name not in taken]
        effects, intercept = self.sum()
        if self.next.kind != "end" and not self.peek("|"):
            self.fail("/ is for numbers, inside I(…)" if self.peek("/") else "expected +, -, * or : here")
        own = frozenset([self.variables.get(Variable(self.response.name, (self.response,)), -1)])
        if not (effects := [effect for effect in effects if effect != own]):  # as in R, y does not predict itself
            self.fail("there is no predictor")
        effects = sorted(effects, key=len)
        used, variables = sorted({index for effect in effects for index in effect}), list(self.variables)
        ordered = tuple(tuple(sorted(map(used.index, effect))) for effect in effects)
        chosen = tuple(variables[index] for index in used)
        # Absorbed effects span the constant, so categories are coded as with an intercept.
        has_intercept = intercept is not False or bool(absorbed)
        return Design(self.formula.strip(), self.response, chosen, ordered, has_intercept, absorbed=absorbed)

    def absorbed(self) -> tuple[Variable, ...]:
        """What follows a bar. It is read ahead, since a dot leaves its columns out."""
        start, factors = self.at, dict[Expression, Variable]()
        while self.next.kind != "end" and not self.peek("|"):
            self.at += 1
        while self.take("+" if factors else "|"):
            token, variable = self.next, self.variable()
            if variable.expression[0] == "^" or self.peek("^"):
                self.fail(_ONLY_SUMS, token)
            if len(variable.parts) > 1 or not any(inputs_in(variable.expression)):
                self.fail("only categories can be absorbed, as in | firm + year", token)
            factors[variable.expression] = variable._replace(is_category=True, baseline=None)
            if len(factors) > MAX_FACTORS:
                self.fail(f"the limit is {MAX_FACTORS} absorbed factors", token)
        if self.next.kind != "end":
            self.fail("a formula has one bar; instruments are not available" if self.peek("|") else _ONLY_SUMS)
        self.at = start
        return tuple(factors.values())

    @property
    def next(self) -> Token:
        return self.tokens[self.at]

    def peek(self, *signs: str) -> bool:
        return self.next.kind == "sign" and self.next.text in signs

    def take(self, *signs: str) -> str | None:
        if not self.peek(*signs):
            return None
        self.at += 1
        return self.tokens[self.at - 1].text

    def expect(self, sign: str, what: str = "") -> None:
        if not self.take(sign):
            self.fail(f"expected {what or sign}")

    def fail(self, problem: str, token: Token | None = None) -> NoReturn:
        start = (token or self.next).start
        before, after = self.formula[max(start - 40, 0) : start], self.formula[start : start + 20]
        raise InputError(f"in the formula, at character {start + 1} ({before}▶{after}): {problem}")

    def nested(self, step: int = 1) -> None:
        self.depth += step
        if self.depth > MAX_DEPTH:
            self.fail(f"it is nested too deeply; the limit is {MAX_DEPTH}")

    # The right side, in which + joins sets of effects.

    def sum(self) -> Sum:
        self.nested()
        effects: Effects = []
        intercept, sign = None, self.take("+", "-") or "+"
        while True:
            more, said = self.crossing()
            intercept = intercept if said is None else said == (sign == "+")
            effects = self.bounded(effects + more) if sign == "+" else [own for own in effects if own not in more]
            if not (sign := self.take("+", "-") or ""):
                self.nested(-1)
                return Sum(effects, intercept)
            sign = "-" if sign == "+" and self.take("-") else sign

    def crossing(self) -> Sum:
        left = self.interaction()
        while self.take("*"):
            right = self.interaction()
            left = Sum(self.bounded(left.effects + right.effects + self.product(left, right)))
        return left

    def interaction(self) -> Sum:
        left = self.effect()
        while self.take(":"):
            left = Sum(self.product(left, self.effect()))
        return left

    def product(self, left: Sum, right: Sum) -> Effects:
        if left.intercept is not None or right.intercept is not None:
            self.fail("0 and 1 can only be added or taken away", self.tokens[self.at - 1])
        if len(left.effects) * len(right.effects) > 100 * MAX_TERMS:
            self.fail(f"it has too many terms; the limit is {MAX_TERMS:,}")
        return self.bounded([one | other for one in left.effects for other in right.effects])

    def bounded(self, effects: Effects) -> Effects:
        distinct = list(dict.fromkeys(effects))
        if len(distinct) > MAX_TERMS:
            self.fail(f"it has too many terms; the limit is {MAX_TERMS:,}")
        return distinct

    def effect(self) -> Sum:
        token = self.next
        if self.take("("):
            inner = self.sum()
            self.expect(")")
            if self.peek("^") and len(inner.effects) == 1:
                self.fail("for a power write x^2 or I((…)^2)", token)
            return self.crossed(inner)
        if self.take("."):
            return self.crossed(Sum(self.bounded([self.known(bare(name)) for name in self.columns])))
        if token.kind == "number":
            if token.text not in ("0", "1"):
                self.fail("only 0 and 1 can stand alone; put arithmetic inside I(…)")
            self.at += 1
            return Sum([], token.text == "1")
        return Sum([self.known(self.variable())])

    def crossed(self, inner: Sum) -> Sum:
        """As in R, a power of several effects is their interactions up to that order."""
        whole = inner
        for _ in range(self.whole_number(MAX_DEGREE) - 1 if self.take("^") else 0):
            whole = Sum(self.product(whole, inner))
        return whole

    def known(self, variable: Variable) -> frozenset[int]:
        return frozenset([self.variables.setdefault(variable, len(self.variables))])

    def variable(self) -> Variable:
        call = self.next.text if self.next.kind == "name" and self.tokens[self.at + 1][:2] == ("sign", "(") else ""
        if call not in ("C", "factor", "poly", *CALENDARS):
            part = self.power()
            return Variable(part.name, (part,))
        self.at += 2
        token, inner, baseline = (
            self.next,
            self.arithmetic() if call in ("poly", "C", "factor") else self.column(),
            None,
        )
        if not Design("", inner, (), ()).observed:
            self.fail("expected a column's name", token)
        if call == "poly":
            self.expect(",", "a comma and the degree")
            degree = self.whole_number(MAX_DEGREE)
            self.expect(")")
            base = inner if inner.expression[0] in ("input", *FUNCTIONS) else inner._replace(name=f"({inner.name})")
            return powers(base, degree, f"poly({inner.name}, {degree})" if degree > 1 else inner.name)
        if self.take(","):
            baseline = self.baseline()
        self.expect(")")
        if call in CALENDARS:
            inner = Part(f"{call}({inner.name})", (call, inner.expression))
        return Variable(inner.name, (inner,), True, baseline)

    def baseline(self) -> str:
        if self.next[:2] != ("name", "ref"):
            self.fail("expected ref='…', naming the baseline")
        self.at += 1
        self.expect("=")
        sign, token = self.take("-") or "", self.next
        if token.kind not in ("text", "number"):
            self.fail("expected a level in quotes")
        self.at += 1
        quote = token.text[0]
        return sign + token.text if token.kind == "number" else token.text[1:-1].replace(2 * quote, quote)

    def whole_number(self, most: int) -> int:
        if self.next.kind != "number" or float(self.next.text) not in range(1, most + 1):
            self.fail(f"expected a whole number from 1 to {most}")
        self.at += 1
        return int(float(self.tokens[self.at - 1].text))

    # Arithmetic, on the left side and inside functions. A Part's name is its text, tidied.

    def arithmetic(self, signs: tuple[str, str] = ("+", "-")) -> Part:
        depth = self.depth
        operand = (lambda: self.arithmetic(("*", "/"))) if "+" in signs else self.signed
        left = operand()
        while sign := self.take(*signs):
            self.nested()  # each step of a long sum makes the tree deeper
            right = operand()
            left = Part(f"{left.name} {sign} {right.name}", (sign, left.expression, right.expression))
        self.depth = depth
        return left

    def signed(self) -> Part:
        self.nested()
        if self.take("-"):
            name, inner = self.signed()
            part = Part(f"-{name}", ("number", -inner[1]) if inner[0] == "number" else ("*", ("number", -1.0), inner))
        else:
            part = self.power()
        self.nested(-1)
        return part

    def power(self) -> Part:
        base = self.operand()
        if not self.take("^"):
            return base
        exponent = self.signed()
        return Part(f"{base.name}^{exponent.name}", ("^", base.expression, exponent.expression))

    def operand(self) -> Part:
        token = self.next
        if token.kind == "number":
            if not math.isfinite(value := float(token.text)):
                self.fail("the number is too large")
            self.at += 1
            return Part(token.text, ("number", value))
        is_call = token.kind == "name" and self.tokens[self.at + 1][:2] == ("sign", "(")
        if not is_call and not self.peek("("):
            return self.column()
        function = {"ln": "log", "(": ""}.get(token.text, token.text)
        if function not in ("", "I", *FUNCTIONS):
            inside = function in ("C", "factor", "poly", *CALENDARS)
            self.fail(f"{function}(…) gives no single number" if inside else f"the functions are {_KNOWN}")
        self.at += 1 + is_call
        name, inner = self.arithmetic()
        self.expect(")")
        if is_call and not Design("", Part("", inner), (), ()).observed and function == "I":
            self.fail("I(…) names no column", token)
        return Part(f"{token.text * is_call}({name})", (function, inner) if function in FUNCTIONS else inner)

    def column(self) -> Part:
        token = self.next
        if token.kind not in ("name", "quoted"):
            self.fail("expected a column's name; put one with spaces or signs in `backticks`")
        self.at += 1
        name = self.find(token.text.replace("``", "`"))
        return Part(name, ("input", name))
