"""The SMT solvers, spoken to in SMT-LIB. No other module imports them."""

from __future__ import annotations

from typing import Protocol

INDEX_LOGIC = "QF_UFNIA"


class Backend(Protocol):
    def send(self, commands: str) -> str:
        """Run commands and return what they print."""

    def check(self, effort: int, milliseconds: int) -> str:
        """sat, unsat or unknown. `effort` counts steps, so it gives the same answer on any machine."""


class _Z3:
    def __init__(self) -> None:
        import z3  # only now, since most small checks need no solver

        self._z3, self._context = z3, z3.Context()

    def send(self, commands: str) -> str:
        return str(self._z3.Z3_eval_smtlib2_string(self._context.ref(), commands))

    def check(self, effort: int, milliseconds: int, command: str = "(check-sat)") -> str:
        limits = f"(set-option :rlimit {effort})(set-option :timeout {milliseconds})"
        try:
            return self.send(limits + command).strip()
        except self._z3.Z3Exception:  # Z3 reports some exhausted limits as errors
            return "unknown"
        finally:
            self.send("(set-option :rlimit 0)(set-option :timeout 4294967295)")


class Z3Tactics(_Z3):
    def solve(self, script: str, tactic: str, effort: int, milliseconds: int) -> str:
        """As `check`, for a script by itself."""
        self.send(f"(push 1){script}")
        answer = self.check(effort, milliseconds, f"(check-sat-using {tactic})")
        self.send("(pop 1)")
        return answer


class _Cvc5:
    # A step of cvc5 takes much longer than one of Z3.
    _STEP = 4

    def __init__(self, logic: str) -> None:
        import cvc5

        terms = cvc5.TermManager()
        self._solver = cvc5.Solver(terms)
        self._solver.setOption("incremental", "true")
        self._solver.setOption("produce-models", "true")
        self._symbols = cvc5.SymbolManager(terms)
        self._parser = cvc5.InputParser(self._solver, self._symbols)
        self._language = cvc5.InputLanguage.SMT_LIB_2_6
        self._solver.setOption("fp-exp", "true")
        self.send(f"(set-logic {logic})")

    def send(self, commands: str) -> str:
        self._parser.setStringInput(self._language, commands, "query")
        printed = []
        while not (command := self._parser.nextCommand()).isNull():
            printed.append(command.invoke(self._solver, self._symbols))
        return "".join(printed)

    def check(self, effort: int, milliseconds: int) -> str:
        self._solver.setOption("reproducible-resource-limit", str(effort // self._STEP))
        self._solver.setOption("tlimit-per", str(milliseconds))
        return self.send("(check-sat)").split()[0]


def open_backend(name: str, logic: str = INDEX_LOGIC) -> Backend:
    return _Cvc5(logic) if name == "cvc5" else _Z3()
