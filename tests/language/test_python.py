"""The top level against Python itself: each program must print the same in both."""

import contextlib
import io
from textwrap import dedent

import pytest

PROGRAMS = {
    "finally": """
        def fail(handled):
            try:
                raise KeyError("first")
            except handled:
                raise ValueError("second")
            finally:
                print("cleaned")
        def swallow():
            try:
                raise ValueError
            finally:
                return 5
        for handled in (KeyError, IndexError):
            try:
                fail(handled)
            except ValueError:
                print("value")
            except KeyError:
                print("key")
        print(swallow())
    """,
    "round": """
        print([round(x, 1) for x in (0.15, 0.25, 0.35, -2.45, 1e300)], round(2.675, 2), round(1.5, 400))
        print(round(2**62 + 1, 0), round(25, -1), round(-35, -1), round(7, -40), round(1250.0, -2), round(3.0, -400))
    """,
    "numbers from text": """
        print(int("007"), int(" -1_000\\n"), float("007"), float(" +.5e1 "), float("-Infinity"), float("1_0.5"))
        for convert, text in [(int, "1+2"), (int, "1.5"), (int, ""), (int, "-"), (float, "1-2"), (float, "0x10")]:
            try:
                print(convert(text))
            except ValueError:
                print("refused")
    """,
    "formats": """
        print(2**70 + 1, -(10**25), f"{2**70:30}|{2**70:.3e}|{255:#06x}|{-5:#07b}|{'größe':>7}|{'größe':.3}|")
        print("%5.2s|" % "abc")
    """,
    "significant digits": """
        print([f"{x:.3}" for x in (3.0, 0.0, 12.0, 100.0, 120.4, 999.9, 0.5, 1e-7, 1e20)], f"{2.0:.0}|{-3.0:6.2}")
    """,
    "kinds of exception": """
        for attempt in (lambda: 1 // 0, lambda: 1.5 / 0, lambda: int("x")):
            try:
                attempt()
            except ZeroDivisionError:
                print("zero")
            except ValueError:
                print("value")
    """,
    "attributes on demand": """
        class Lazy:
            def __getattr__(self, name):
                if name == "known":
                    return 7
                raise AttributeError(name)
        print(hasattr(Lazy(), "known"), hasattr(Lazy(), "other"), getattr(Lazy(), "known", 0), getattr(Lazy(), "x", 1))
    """,
    "walrus": """
        last = 0
        print([last := 2 * k for k in range(3)], last)
    """,
    "parameters": """
        def f(a, /, **rest): return a, rest
        print(f(1, a=2))
    """,
    "special methods": """
        class Bag:
            def __init__(self, *items): self.items = list(items)
            def __len__(self): return len(self.items)
            def __getitem__(self, k): return -1
            def __iter__(self): return (item for item in self.items)
            def __contains__(self, item): return item == "all"
            def __eq__(self, other): return self.items == other.items
            def __repr__(self): return f"Bag{self.items}"
            def __add__(self, item): return Bag(*self.items, item)
            def __iadd__(self, item):
                self.items.append(item)
                return self
        a = same = Bag(1)
        a += 2
        print(bool(Bag()), "all" in a, a != Bag(1, 2), [a] == [Bag(1, 2)], a in [Bag(), Bag(1, 2)], same, [a])
        print(list(a), [k for k in a], list(zip(a, a)))
        for k in a: print(k)
    """,
    "super in a class method": """
        class Base:
            size = 1
            @classmethod
            def make(cls): return cls.size
        class Large(Base):
            size = 2
            @classmethod
            def make(cls): return super().make()
        print(Large.make(), Large().make())
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_prints_as_python_does(tinct, name):
    program = dedent(PROGRAMS[name])
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(program, {})
    assert tinct.output(program + "@ti.kernel\ndef run(): pass", "run") == printed.getvalue().splitlines()


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("classes = []; classes.append(classes)\ntry: raise ValueError\nexcept classes: pass", "past the limit"),
        ("size = len('a\\0b')", "null character is not supported"),
    ],
)
def test_what_cannot_be_followed_is_refused(tinct, program, message):
    assert message in tinct.error("\n" + program, "run")
