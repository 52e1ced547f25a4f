"""Usage: python -m report [OUTPUT...]. Rewrites each output's page and plots; with none, draws every plot again."""

import sys
from pathlib import Path

from . import DOCS, page
from .output import Output
from .plots import PLOTS
from .style import svg
from .table import ReportError


def rewrite(path: Path) -> list[str]:
    try:
        output = Output.parse(path.read_text(encoding="utf-8"))
        target = DOCS / f"{output.name}.md"
        text, problems = page.rewrite(target.read_text(encoding="utf-8"), output)
        target.write_text(text, encoding="utf-8")
    except (OSError, ReportError) as error:
        return [str(error)]
    for table in output.tables.values():
        for row in table.rows:
            if "missed" in row:
                print(f"bench/run: {output.name}, {table.title}: {' | '.join(row)}", file=sys.stderr)
    return output.problems + problems + draw(output.name)


def draw(name: str) -> list[str]:
    problems = []
    for file, plot in PLOTS.get(name, {}).items():
        try:
            figure = plot(page.tables((DOCS / f"{name}.md").read_text(encoding="utf-8")))
            (DOCS / "plots" / file).write_text(svg(figure), encoding="utf-8")
        except (OSError, ReportError) as error:
            problems.append(f"{file}: {error}")
        except KeyError as error:
            problems.append(f"{file}: {name}.md has no table or row {error}")
    return problems


def main(paths: list[str]) -> int:
    problems = [] if paths else [problem for name in PLOTS for problem in draw(name)]
    for path in paths:
        if found := rewrite(Path(path)):
            problems += [*found, f"the output is kept; to use it again: bench/run rewrite {path}"]
    for problem in problems:
        print(f"bench/run: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
