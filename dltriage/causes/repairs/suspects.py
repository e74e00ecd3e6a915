"""The expressions in which a repair is looked for, each with what it gave and how far it is from the failure."""

from __future__ import annotations

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import starmap

from dltriage.causes.repairs.leads import Leads, Sightings
from dltriage.edits.changes import Change, operand, replace, replace_with_operation
from dltriage.history import syntax
from dltriage.history.source import Source, span_of
from dltriage.history.spots import Spot, spot_of, unit_of
from dltriage.judge.repair import Repair
from dltriage.messages import say
from dltriage.origin.makers import DECIDING
from dltriage.origin.writes import writes_in
from dltriage.probes.odd_ones import OddOnes
from dltriage.probes.summary import Summary
from dltriage.wording.excerpts import around_the_difference

# What a repair costs for its place. A cost of 1 more makes it about three times less likely.
EACH_LINE, FARTHEST, OFF_THE_TRAIL, BESIDE_THE_TRAIL = 0.06, 0.9, 1.3, 0.2
LIKE_AN_OPERAND, JUST_RAN, OFF_TOPIC = 0.6, 0.4, 2.5
MOST_RECENT = 6
_SHOWING = ("display", "print")


@dataclass
class Scene:
    leads: Leads
    sightings: Sightings
    cells: list[Source]  # the newest text of each, in the order in which they ran

    @functools.cached_property
    def sources(self) -> list[Source]:
        return [*self.sightings.modules.values(), *self.cells]

    @functools.cached_property
    def nodes(self) -> list[tuple[Source, ast.AST]]:
        return [(source, node) for source in self.sources for node in ast.walk(source.tree)]

    @functools.cached_property
    def steps_after(self) -> defaultdict[str, set[str]]:
        """For each function or method, what is written behind its calls."""
        found = defaultdict(set)
        for source, node in self.nodes:
            if isinstance(node, (ast.Attribute, ast.Subscript)) and isinstance(node.value, ast.Call):
                found[syntax.callee_name(node.value)].add(source.text[source.offsets(node.value)[1] :][:40])
        return found

    @functools.cached_property
    def _imports(self) -> set[tuple[Source | None, str]]:
        aliases = ((source, node) for source, node in self.nodes if isinstance(node, ast.alias))
        return {(None if at.is_main else at, node.asname or node.name.partition(".")[0]) for at, node in aliases}

    @functools.cached_property
    def uses(self) -> defaultdict[str, list[tuple[Source, ast.AST]]]:
        """Where each name, attribute and key is read."""
        found = defaultdict(list)
        for source, node in self.nodes:
            name = syntax.string(getattr(node, "slice", None)) or syntax.last_name(node)
            is_librarys = isinstance(node, ast.Attribute) and syntax.root_name(node) in ("F", "nn", "np", "torch")
            if name and isinstance(getattr(node, "ctx", None), ast.Load) and not is_librarys:
                found[name].append((source, node))
        return found

    def is_in_a_model(self, source: Source, node: ast.AST) -> bool:
        for outer in source.ancestors(node):
            has_forward = any(getattr(member, "name", "") == "forward" for member in ast.iter_child_nodes(outer))
            is_layer = self.seen(source, outer).kind == "layer" or _makes_a_layer(outer)
            if has_forward or is_layer or syntax.callee_name(outer) in DECIDING["shape"]:
                return True
        return False

    @functools.cached_property
    def on_the_trail(self) -> str:
        """The code of the statements that lead to the failure."""
        statements = (pair for pair in self.nodes if isinstance(pair[1], ast.stmt))
        return "\n".join(
            source.segment(node) for source, node in statements if spot_of(source, node) in self.leads.statements
        )

    @functools.cached_property
    def words(self) -> set[str]:
        """The strings, and the names that the user's code gives a value, as against those of a library's own."""
        named = (node for _, node in self.nodes if isinstance(getattr(node, "ctx", None), ast.Store))
        given = (syntax.string(node) or getattr(node, "arg", None) for _, node in self.nodes)
        return {*map(syntax.last_name, named), *filter(None, given)}

    @functools.cached_property
    def odd_one_out(self) -> tuple[Spot, OddOnes] | None:
        """The first step at which the samples differ from the rest that the error is about."""
        found, message = self.sightings.odd_ones, self.leads.message
        named = {*map(int, re.findall(r"\d+", message[:400]))}
        is_about_sizes = self.leads.topic == "shape" or re.search("shape|size|length", message)

        def is_meant(spot: Spot, odd: OddOnes) -> bool:
            if (odd.is_a_short_batch and odd.turns != [1]) or (spot not in self.leads.steps and not odd.files):
                return False
            is_named = named & {*odd.odd.shape} - {*odd.usual.shape} or (not named and spot in self.leads.steps)
            is_ragged = len(odd.odd.shape) != len(odd.usual.shape) and named & {*odd.odd.shape}
            is_turned = sorted(odd.odd.shape) == sorted(odd.usual.shape) and named >= {*odd.odd.shape[1:]}
            return bool(is_about_sizes and (is_named or is_ragged or is_turned)) or (
                odd.is_latest and len(odd.turns) == 1
            )

        items = next((odd.items for spot, odd in found.items() if is_meant(spot, odd)), None)
        steps = [pair for pair in found.items() if pair[1].items == items]
        return next((pair for pair in steps if pair[0].kind == "Call"), next(iter(steps), None))

    def imported(self, source: Source) -> set[str]:
        return {name for where, name in self._imports if where is (None if source.is_main else source)}

    def makers_of(self, source: Source, node: ast.AST | None) -> Iterator[ast.AST]:
        """The expression, its receiver and so on, also through a variable's last assignment in the same scope."""
        while node is not None:
            yield node
            if isinstance(node, ast.Name):
                writes = writes_in(source.function_of(node) or source.tree, node.id)
                earlier = [write.value for write in writes if write.replaces and write.after <= span_of(node)[:2]]
                node = earlier[-1] if earlier else None
            else:
                node = getattr(getattr(node, "func", None), "value", None)

    def clash_between(self, old: Summary, new: Summary) -> bool:
        """Whether one has a size that the error names, where the other has the size that it was set against."""
        pairs = [(old.number, new.number)] if old.number else zip(old.shape[::-1], new.shape[::-1], strict=False)
        is_as_far_apart = (
            old.number and new.number and any(a - b == old.number - new.number for a, b in self.leads.clashes)
        )
        return bool(is_as_far_apart and min(old.number or 0, new.number or 0) > 2) or any(
            pair in self.leads.clashes for pair in pairs
        )

    def seen(self, source: Source, node: ast.AST) -> Summary:
        """Of no kind where it was never evaluated."""
        if type(number := syntax.number(node)) is int:
            return Summary("int", number=number)
        if isinstance(node, ast.Constant):
            return Summary(type(node.value).__name__)
        return self.sightings.summaries.get(spot_of(source, node)) or Summary("")

    def cost_of_topic(self, *topics: str) -> float:
        return 0.0 if self.leads.topic in topics else 1.0 if self.leads.topic == "other" else OFF_TOPIC

    @functools.cached_property
    def _names_read(self) -> set[str]:
        seen = (node for source, node in self.nodes if spot_of(source, node) in self.sightings.summaries)
        return set(map(syntax.last_name, seen))

    def _sets_what_was_read(self, statement: ast.AST) -> bool:
        """A setting such as `WIDTH = 4` evaluates nothing that could be seen."""
        targets = getattr(statement, "targets", None) or [getattr(statement, "target", statement)]
        value = statement.value if isinstance(statement, (ast.AnnAssign, ast.Assign)) else None
        is_setting = value is not None and not syntax.names_in(value)
        return is_setting and not self._names_read.isdisjoint(syntax.names_in(targets[0]))

    @functools.cached_property
    def classes_named(self) -> set[str]:
        found = re.findall(r"(?:'|of type |not |got )(\w+)", self.leads.message) if self.leads.topic == "type" else ()
        return set(found) - {"int", "tensor"}  # nearly every line has those

    @functools.cached_property
    def _just_ran(self) -> list[ast.stmt]:
        """The last first. They count also where no trail leads to them, as with a method that a library calls."""
        sources = {unit_of(source): source for source in self.sources}
        places = ((sources[spot.unit], spot.span) for spot in self.sightings.latest if spot.unit in sources)
        found = (source.statement_of(node) for source, span in places if (node := source.node_at(span)))
        return list(dict.fromkeys(found))[:MOST_RECENT]

    def _is_named(self, source: Source, node: ast.AST) -> bool:
        """Whether it gave a value like an operand of the failing call, or of a size or a class that the error names."""
        seen = self.seen(source, node)
        is_operand = bool(seen.shape) and seen.outline in self.sightings.fitting
        is_of_the_class = seen.kind in self.classes_named
        return is_operand or is_of_the_class or any(seen.number == size > 1 for size, _ in self.leads.clashes)

    def suspects(self) -> Iterator[Suspect]:
        moments = {spot: at for at, spot in enumerate(self.sightings.summaries)}
        for source, statement in self.nodes:
            own = list(_own_expressions(statement)) if isinstance(statement, ast.stmt) else []
            distance = self.leads.statements.get(spot_of(source, statement))
            parameters = statement.args.args if isinstance(statement, ast.FunctionDef) else []
            ran = [moments[spot] for node in (*own, *parameters) if (spot := spot_of(source, node)) in moments]
            is_shown = syntax.callee_name(getattr(statement, "value", None)) in _SHOWING
            if distance is not None or (ran and not is_shown) or self._sets_what_was_read(statement):
                cost = OFF_THE_TRAIL if distance is None else min(FARTHEST, distance * EACH_LINE)
                cost = min(cost, LIKE_AN_OPERAND) if any(self._is_named(source, node) for node in own) else cost
                if statement in self._just_ran:
                    cost = min(cost, JUST_RAN + EACH_LINE * self._just_ran.index(statement))
                made = [node for node in own if spot_of(source, node) == self.leads.maker]
                for node in own:
                    if made and (node in made or made[0] in source.ancestors(node)):
                        yield Suspect(self, source, node, 0.0, max(ran, default=0))
                        continue
                    is_beside = spot_of(source, node) not in self.leads.steps
                    yield Suspect(self, source, node, cost + BESIDE_THE_TRAIL * is_beside, max(ran, default=0))


def _makes_a_layer(node: ast.AST) -> bool:
    """Also where it raised, and so gave none."""
    return isinstance(node, ast.Call) and syntax.last_name(getattr(node.func, "value", None)) == "nn"


def _name_given(holder: ast.AST | None, value: ast.expr) -> str:
    match holder:
        case ast.Assign([target]) | ast.AnnAssign(target):
            return syntax.last_name(target)
        case ast.Dict(keys, values) if value in values:
            return syntax.string(keys[values.index(value)]) or ""
    return ""


def _own_expressions(statement: ast.stmt) -> Iterator[ast.expr]:
    """Without those of the statements within it."""
    if not isinstance(statement, (ast.ClassDef, ast.Assert, ast.Raise)):
        for part in ast.iter_child_nodes(statement):
            if not isinstance(part, (ast.stmt, ast.ExceptHandler, ast.match_case)):
                yield from _expressions(part)


def _expressions(node: ast.AST) -> Iterator[ast.expr]:
    if not isinstance(node, (ast.JoinedStr, ast.arg)):
        yield from [node] if isinstance(node, ast.expr) else ()
        for part in ast.iter_child_nodes(node):
            yield from _expressions(part)


@dataclass
class Suspect:
    scene: Scene
    source: Source
    node: ast.expr
    cost: float
    moment: int = 0  # how many expressions had run before its statement

    @functools.cached_property
    def seen(self) -> Summary:
        return self.scene.seen(self.source, self.node)

    @property
    def holder(self) -> ast.AST | None:
        return self.source.parent(self.node)

    @property
    def statement_before(self) -> ast.stmt | None:
        """In the same block, where this is the whole value of a statement."""
        if not isinstance(self.holder, (ast.Assign, ast.AugAssign, ast.Expr)) or self.holder.value is not self.node:
            return None
        block = getattr(self.source.parent(self.holder), "body", [])
        return block[block.index(self.holder) - 1] if self.holder in block[1:] else None

    @property
    def has_worked(self) -> bool:
        """Then it has the axes that it needs: with others, the turns that went well would compute something else."""
        return spot_of(self.source, self.node) in self.scene.sightings.worked

    @property
    def is_read(self) -> bool:
        return isinstance(getattr(self.node, "ctx", ast.Load()), ast.Load)

    @property
    def shapes_a_model(self) -> bool:
        """Whether it sizes a layer or arranges a tensor, as against choosing or making data. A setting's uses count."""
        uses = self.scene.uses[_name_given(self.holder, self.node)] if isinstance(self.node, ast.Constant) else []
        scene = self.scene
        return scene.is_in_a_model(self.source, self.node) or (bool(uses) and all(starmap(scene.is_in_a_model, uses)))

    @property
    def is_indexed_elsewhere(self) -> bool:
        """By the name that it is given, also in code that no trial reaches."""
        uses = self.scene.uses[_name_given(self.holder, self.node)]
        holders = ((source.parent(node), node) for source, node in uses)
        return any(isinstance(holder, ast.Subscript) and holder.value is node for holder, node in holders)

    @property
    def is_called(self) -> bool:
        return isinstance(self.holder, ast.Call) and self.holder.func is self.node

    @property
    def text(self) -> str:
        return self.source.segment(self.node)

    @property
    def operand(self) -> str:
        return operand(self.source, self.node)

    def of(self, node: ast.AST) -> Summary:
        return self.scene.seen(self.source, node)

    @functools.cached_property
    def _measured(self) -> dict[str, Summary]:
        """Its own value, and the sizes that its statement names."""
        beside = _own_expressions(self.source.statement_of(self.node))
        sizes = (node for node in beside if isinstance(node, (ast.Attribute, ast.Name)) and self.of(node).number)
        return {self.source.segment(node): self.of(node) for node in (self.node, *sizes) if syntax.names_in(node)}

    def repair(self, changes: Iterable[Change], title: str, claim: str, cost: float, action: str) -> Repair:
        found = Repair(list(changes), title, claim, self.source.origin(self.node), self.cost + cost, action)
        found.moment, found.measured = self.moment, dict(self._measured)
        return found

    def becoming(self, text: str, cost: float, action: str = "", claim: str = "", is_loose: bool = False) -> Repair:
        """`is_loose` is for a text that needs brackets beside an operator."""
        slots = dict(zip(("old", "new"), around_the_difference(self.text, text), strict=True))
        return self.repair(
            [(replace_with_operation if is_loose else replace)(self.source, self.node, text)],
            say("Write `{new}` in the place of `{old}`", **slots),
            claim or say("`{old}` stands where `{new}` belongs", **slots),
            cost,
            action or text,
        )

    def wrapped(self, form: str, cost: float) -> Repair:
        """`form` has `{}` in the place of this expression."""
        code = around_the_difference(self.text, self.text)[0]
        if code != self.text and isinstance(self.holder, ast.Assign):  # its name says more than its end
            code = self.source.segment(self.holder.targets[0])
        slots = {
            "code": code,
            "step": form.replace("{}", "" if form.startswith("{}") else "…"),
        }
        text = form.replace("{}", self.operand if form.startswith("{}") else self.text)
        change, (start, end) = replace(self.source, self.node, text), self.source.offsets(self.node)
        is_bracketed = self.source.text[start - 1 : start] == "(" and self.source.text[end : end + 2] in (").", ")[")
        if is_bracketed and form.startswith("{}") and getattr(self.holder, "value", None) is self.node:
            change = Change(self.source, end + 1, end + 1, slots["step"], change.possible)
        return self.repair(
            [change],
            say("Add `{step}` to `{code}`", **slots),
            say("`{code}` lacks `{step}`", **slots),
            cost,
            form,
        )
