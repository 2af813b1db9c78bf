"""Random modules of small integers, on which the kernel language and Python agree, so that Python is their oracle."""

import random
from dataclasses import dataclass, replace

HEADER = """
N = {size}
x, sums, table = ti.field(int, N), ti.field(int, N), ti.field(int, N)
grid = ti.field(int, (N, 4), order="{order}")
points = ti.Vector.field(3, int, N, layout=ti.Layout.{layout})
records = ti.Struct.field({{"pad": ti.u8, "a": int}}, shape=N)
"""

FUNCTIONS = """
@ti.func
def blend(a, b):
    if a % 2:
        a = b - 1
    return a + b % 5

@ti.kernel
def setup():
    for i in range(N):
        x[i], table[i] = i * 7 % 11, i * i % 13 - 4

@ti.kernel
def show():
    ti.loop_config(serialize=True)
    for i in range(N):
        p = points[i]
        print(x[i], sums[i], table[i], grid[i, 0], grid[i, 1], grid[i, 2], grid[i, 3], p.x, p.y, p.z, records[i].a)
"""


@dataclass(frozen=True)
class Scope:
    indices: tuple = ("n",)
    variables: tuple = ()  # each a name and its length, which is 0 for a scalar
    shared: int = 0  # how many of those were declared outside the parallel loop
    iteration: str = ""  # the parallel loop's index
    jumps: tuple = ()
    depth: int = 0

    def enter(self, *indices, **changes):
        return replace(self, indices=self.indices + indices, depth=self.depth + 1, **changes)


class Writer:
    """In a parallel loop an iteration writes only its own cells, and adds to `total` and `sums`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.size = self.pick(5, 16, 19, 33)
        self.names = 0

    def pick(self, *choices):
        """A choice that is a function is called, so that only the chosen one recurses."""
        chosen = self.random.choice(choices)
        return chosen() if callable(chosen) else chosen

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def index(self, scope, extent, room):
        i, shift = self.pick(*scope.indices), self.random.randint(-2, 2)
        return self.pick(
            self.random.randrange(extent),
            f"({i} + {shift}) % {extent}",
            f"min(max({i} + {shift}, 0), {extent - 1})",
            f"{i} {self.pick('*', '//')} 2 % {extent}",
            lambda: f"{self.number(scope, room - 1)} % {extent}",
        )

    def row(self, scope, room):
        return scope.iteration or self.index(scope, self.size, room)

    def place(self, scope, room, written=True):
        variables = scope.variables[scope.shared if written else 0 :]
        if variables and self.random.random() < 0.6:
            name, length = self.pick(*variables)
            return f"{name}[{self.index(scope, length, room)}]" if length else name
        row = self.row(scope, room)
        return self.pick(
            f"x[{row}]",
            f"records[{row}].a",
            lambda: f"grid[{row}, {self.index(scope, 4, room)}]",
            lambda: f"points[{row}][{self.index(scope, 3, room)}]",
            f"points[{row}].z" if scope.iteration else f"{self.pick('sums', 'table')}[{row}]",
        )

    def vector_place(self, scope, room):
        names = [name for name, length in scope.variables[scope.shared :] if length == 3]
        return self.pick(*names, lambda: f"points[{self.row(scope, room)}]") + self.pick("", ".zxy")

    def vector(self, scope, room):
        return self.pick(
            lambda: self.vector_place(scope, room),
            lambda: f"({self.vector_place(scope, room)} + {self.number(scope, room - 1)})",
            lambda: f"ti.Vector([{', '.join(self.number(scope, room - 1) for _ in range(3))}])",
        )

    def condition(self, scope, room):
        def number():
            return self.number(scope, room - 1)

        def both():
            return f"({self.condition(scope, room - 1)} {self.pick('and', 'or')} not {self.condition(scope, room - 1)})"

        return self.pick(
            f"{self.pick(*scope.indices)} {self.pick('<', '>=', '==', '!=')} {self.random.randint(0, self.size)}",
            lambda: f"{number()} % 3 {self.pick('<', '==', '!=')} 1",
            lambda: f"{number()} < {number()} <= {number()}",
            *[both] * (room > 1),
        )

    def number(self, scope, room=3):
        def operand():
            return self.number(scope, room - 1)

        if room <= 0:
            return self.pick(f"({self.random.randint(-5, 9)})", *scope.indices)
        return self.pick(
            *[lambda: self.place(scope, room - 1, written=False)] * 3,
            lambda: f"table[{self.index(scope, self.size, room)}]",
            lambda: f"({operand()} {self.pick('+', '-')} {operand()})",
            lambda: f"({operand()} % 50 * ({operand()} % 9))",
            lambda: f"({operand()} {self.pick('//', '%')} {self.pick(2, 3, -3, 4, -4, 7)})",
            lambda: f"({operand()} if {self.condition(scope, room)} else {operand()})",
            lambda: f"{self.pick('min', 'max', 'blend')}({operand()}, {operand()})",
            lambda: f"{self.vector(scope, room)}.sum()",
        )

    def double_assignment(self, scope):
        first, second = self.place(scope, 1), self.place(scope, 1)
        if first == second:  # Python 3.11.2 gets `a, a = 1, 2` wrong
            return "pass"
        return f"{first}, {second} = {self.number(scope)} % 97, {self.number(scope, 1)} % 97"

    def simple_statement(self, scope):
        number = self.number(scope)
        return self.pick(
            lambda: f"{self.place(scope, 2)} = {number} % 97",
            lambda: f"{self.place(scope, 2)} {self.pick('+=', '-=', '^=', '|=')} {number} % 7",
            lambda: self.double_assignment(scope),
            lambda: f"{self.vector_place(scope, 1)} = {self.vector(scope, 2)} % 97",
            lambda: f"{self.pick('total', f'sums[{self.index(scope, self.size, 2)}]')} += {number} % 7",
            lambda: f"if {self.condition(scope, 2)}: {self.pick(*scope.jumps or ['pass'])}",
        )

    def compound_statement(self, scope):
        i, j, bound = self.name(), self.name(), f"{self.number(scope, 2)} % 4"
        serial = scope.enter(i, jumps=("break", "continue"))
        kind = self.pick("if", "else", "while", "static", "range", "ndrange")
        if kind in ("if", "else"):
            otherwise = ["else:", *self.block(scope.enter())] if kind == "else" else []
            return [f"if {self.condition(scope, 3)}:", *self.block(scope.enter()), *otherwise]
        if kind == "while":
            return [f"{i} = 0", f"while {i} < {bound}:", f"    {i} += 1", *self.block(serial)]
        if not scope.depth:
            parallel = scope.enter(i, iteration=i, shared=len(scope.variables), jumps=("continue",))
            return [f"for {i} in range({self.pick('N', '1, N - n % 3')}):", *self.block(parallel)]
        if kind == "static":
            return [f"for {i} in ti.static(range(2)):", *self.block(scope.enter(i, jumps=()))]
        if kind == "range":
            return [f"for {i} in range({self.pick(4, 20, '-1, 2', bound)}):", *self.block(serial)]
        return [f"for {i}, {j} in ti.ndrange((-1, 2), {bound}):", *self.block(scope.enter(i, j, jumps=("continue",)))]

    def block(self, scope, count=0):
        lines = []
        for _ in range(count or self.random.randint(1, 4)):
            chance = self.random.random()
            if chance < 0.2:
                name, length = self.name(), self.pick(0, 0, 0, 3, 3, 18)
                first = self.vector(scope, 2) if length == 3 else self.number(scope)
                lines.append(f"{name} = ti.Vector([{first} % 97] * 18)" if length == 18 else f"{name} = {first} % 97")
                scope = replace(scope, variables=(*scope.variables, (name, length)))
            elif chance < 0.65 or scope.depth == 3:
                lines.append(self.simple_statement(scope))
            else:
                lines += self.compound_statement(scope)
        return ["    " + line for line in lines]

    def module(self):
        """The declarations of its fields, and its functions: `setup`, `run(n)` and `show`."""
        header = HEADER.format(size=self.size, order=self.pick("ij", "ji"), layout=self.pick("AOS", "SOA"))
        body = "\n".join(self.block(Scope(), 12))
        return header, f"{FUNCTIONS}\n@ti.kernel\ndef run(n: int):\n    total = 0\n{body}\n    print(total)\n"
