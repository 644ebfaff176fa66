#!/usr/bin/env python3
"""Evaluate random expressions with Wardian and with a peer (tofu or terraform), and compare.

Each difference is printed as a line for tests/conformance/found-expressions.jsonl, which wants the
peer's answer. With a second peer, either peer's answer is accepted.
"""

import argparse
import hashlib
import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

from grammar import Case, generate

Answer = dict[str, Any]

BATCH_SIZE = 500
TIMEOUT_SECONDS = 120
ERROR: Answer = {"error": True}
PRELUDE = """\
terraform {
  required_providers {
    terraform = { source = "terraform.io/builtin/terraform" }
  }
}
resource "terraform_data" "unknown" {
  input = {
    string = "x"
    number = 1
    bool   = true
    list   = tolist(["a", "b"])
    set    = toset(["a", "b"])
    map    = tomap({ k = "v" })
    tuple  = ["a", 1]
  }
}
"""


def load(text: bytes) -> Any:
    return json.loads(text, parse_float=Decimal, parse_int=Decimal)


def dump(value: Any) -> str:
    """Canonical JSON with exact numbers. Compare this, since in Python True == 1."""
    if isinstance(value, Decimal):
        digits = f"{value:f}" if value else "0"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    if isinstance(value, list):
        return "[" + ", ".join(map(dump, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{dump(k)}: {dump(value[k])}" for k in sorted(value)) + "}"
    return json.dumps(value)


class Engine:
    """A binary, and a directory to run it in."""

    def __init__(self, binary: str, directory: Path) -> None:
        self.binary = binary
        self.directory = directory
        (directory / "main.tf").write_text(PRELUDE)
        self.run("init")
        if self.answers([Case('"ok"', plan=False)]) != [{"type": "string", "value": "ok"}]:
            sys.exit(f"{binary} cannot evaluate a trivial expression")

    def run(self, *args: str) -> bytes:
        return subprocess.run(
            [self.binary, *args],
            cwd=self.directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            check=True,
        ).stdout

    def configure(self, exprs: list[str]) -> None:
        outputs = (
            f'output "c{i}" {{\n  value = {expr}\n  sensitive = true\n}}\n'
            for i, expr in enumerate(exprs)
        )
        (self.directory / "outputs.tf").write_bytes("".join(outputs).encode())
        (self.directory / "terraform.tfstate").unlink(missing_ok=True)

    def planned(self, exprs: list[str]) -> list[Answer]:
        self.configure(exprs)
        self.run("plan", "-out=saved")
        changes = load(self.run("show", "-json", "saved"))["output_changes"]
        ordered = (changes[f"c{i}"] for i in range(len(exprs)))
        return [{"after": c.get("after"), "after_unknown": c["after_unknown"]} for c in ordered]

    def applied(self, exprs: list[str]) -> list[Answer]:
        self.configure([sequence(exprs)])
        self.run("apply", "-auto-approve")
        output = load(self.run("output", "-json"))["c0"]
        pairs = zip(output["type"][1], output["value"], strict=True)
        return [{"type": ty, "value": value} for ty, value in pairs]

    def viable(self, exprs: list[str]) -> list[Answer]:
        """Tells in one run which expressions fail, or give what no output can hold."""
        [answer] = self.planned([sequence([f"can(jsonencode({expr}))" for expr in exprs])])
        return [ERROR if succeeded is False else {} for succeeded in answer["after"]]

    def answers(self, cases: list[Case]) -> list[Answer]:
        answers = isolate(self.viable, [case.expr for case in cases])
        for plan, evaluate in ((False, self.applied), (True, self.planned)):
            chosen = [i for i, case in enumerate(cases) if case.plan == plan and not answers[i]]
            results = isolate(evaluate, [cases[i].expr for i in chosen])
            for i, result in zip(chosen, results, strict=True):
                answers[i] = result
        return answers


def sequence(exprs: list[str]) -> str:
    return "[\n" + "".join(f"{expr},\n" for expr in exprs) + "]"


def isolate(evaluate: Callable[[list[str]], list[Answer]], exprs: list[str]) -> list[Answer]:
    """Evaluates a batch, halving it until each expression that fails the whole run stands alone."""
    try:
        return evaluate(exprs) if exprs else []
    except (subprocess.SubprocessError, KeyError) as error:
        if len(exprs) == 1:
            refused = isinstance(error, subprocess.CalledProcessError) and error.returncode == 1
            return [ERROR if refused else {"broken": str(error)}]
    half = len(exprs) // 2
    return isolate(evaluate, exprs[:half]) + isolate(evaluate, exprs[half:])


def recorded(case: Case, want: Answer) -> str:
    name = "found-" + hashlib.sha256(case.expr.encode()).hexdigest()[:8]
    line: Answer = {"expr": case.expr, "id": name, "want": want}
    return dump(line | {"plan": True} if case.plan else line)


def is_deferred(got: Answer, want: Answer) -> bool:
    """Whether the peer refused at once what Wardian leaves until its unknown parts are known."""
    return want == ERROR and got.get("after_unknown", False) is not False


def compare(cases: list[Case], wardian: Engine, peers: list[Engine]) -> Counter[str]:
    """Prints and counts the cases that Wardian answers as no peer does."""
    got = dict(zip(cases, wardian.answers(cases), strict=True))
    wanted: dict[Case, Answer] = {}
    for peer in peers:
        answers = dict(zip(cases, peer.answers(cases), strict=True))
        wanted = answers | wanted
        cases = [case for case in cases if dump(answers[case]) != dump(got[case])]
    different = [case for case in cases if not is_deferred(got[case], wanted[case])]
    for case in different:
        print(recorded(case, wanted[case]), flush=True)
        print(f"  got: {dump(got[case])}", file=sys.stderr)
    return Counter(different=len(different), deferred=len(cases) - len(different))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wardian", metavar="WARDIAN")
    parser.add_argument("peers", metavar="PEER", nargs="+")
    parser.add_argument("--seed", metavar="N", type=int, default=1)
    parser.add_argument("--count", metavar="N", type=int, default=2000)
    args = parser.parse_args()

    chance = random.Random(args.seed)
    cases = list(dict.fromkeys(generate(chance) for _ in range(args.count)))
    with tempfile.TemporaryDirectory() as temp:
        engines = []
        for name in [args.wardian, *args.peers]:
            binary = shutil.which(name) or parser.error(f"cannot execute {name}")
            engines.append(Engine(str(Path(binary).absolute()), Path(tempfile.mkdtemp(dir=temp))))
        batches = (cases[i : i + BATCH_SIZE] for i in range(0, len(cases), BATCH_SIZE))
        total = sum((compare(batch, engines[0], engines[1:]) for batch in batches), Counter[str]())
    summary = f"{total['different']} different, {total['deferred']} deferred to apply"
    print(f"{len(cases)} expressions: {summary}", file=sys.stderr)
    return 1 if total["different"] else 0


if __name__ == "__main__":
    sys.exit(main())
