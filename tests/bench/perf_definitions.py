"""Random kernel specs, and what `perf probe -D` makes of them.

perf takes a second a spec and its answers never change, so they are kept in build/.
"""

import concurrent.futures
import json
import os
from pathlib import Path

from benchmark import SEED
from harness import BUILD, SONDE
from harness.case import parse_json_lines


def objects(bench, image, *words):
    done = bench.run([SONDE, *words, "-k", image, "--json"], status=None)
    return parse_json_lines(done.stdout)


def random_point(bench, image, function):
    form = bench.random.choice(["entry", "entry", "relative", "file", "return"])
    if form in ("entry", "return"):
        return function["name"] + ("%return" if form == "return" else "")
    lines = [line["line"] for line in objects(bench, image, "lines", function["name"])
             if line["probeable"] and line["file"] == function["file"]]
    line = bench.random.choice(lines or [function["line"]])
    if form == "relative":
        return f"{function['name']}:{max(line - function['line'], 0)}"
    return f"{'/'.join(Path(function['file']).parts[-2:])}:{line}"


def random_spec(bench, image, function):
    point = random_point(bench, image, function)
    if point.endswith("%return"):
        return f"{point} $retval"
    members = ["--members"] if bench.random.random() < 0.3 else []
    names = {variable["name"] for variable in objects(bench, image, "vars", point, *members)
             if variable["available"] and ("*" in variable["type"] or
                                           not variable["type"].startswith(("struct", "union")))}
    return f"{point} v={bench.pick(names, 1)[0]}" if names else point


def perfs_answers(bench, image, count):
    """Maps each spec to perf's lines; there are none where it refused."""
    path = BUILD / f"bench/perf-definitions-{Path(image).name}-{SEED}-{count}.json"
    if not path.exists():
        functions = {(function["name"], function["file"]): function
                     for function in objects(bench, image, "funcs") if function["line"]}
        specs = [random_spec(bench, image, functions[key]) for key in bench.pick(functions, count)]

        def ask(spec):
            done = bench.run(["perf", "probe", "-k", image, "-D", spec], status=None)
            return done.stdout.splitlines()

        with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
            path.write_text(json.dumps(dict(zip(specs, pool.map(ask, specs))), indent=1))
    return json.loads(path.read_text())
