import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import ulmfit
from ulmfit.cli import app

ROOT = Path(__file__).parents[1]
PACKAGE = Path(ulmfit.__file__).parent


def name_of(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


def imports(path):
    """The package's own modules that a file imports, lazily or not."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "ulmfit":
            for alias in node.names:
                whole = f"{node.module}.{alias.name}".removeprefix("ulmfit.")
                yield whole if whole in MODULES else whole.rpartition(".")[0] or "__init__"


MODULES = {name_of(path): path for path in PACKAGE.rglob("*.py")}
GRAPH = {name: set(imports(path)) for name, path in MODULES.items()} | {"__init__": set()}  # It only lists the names.


def test_imports_point_down_the_documented_layers():
    rows = re.findall(r"^\| \d \| \w[^|]* \| (.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    layers = {name: depth for depth, row in enumerate(rows) for name in re.findall("`(.*?)`", row)}

    def depth(module):
        return layers.get(module, layers.get(module.partition(".")[0]))

    assert [name for name in MODULES if depth(name) is None] == []
    assert [(name, used) for name in GRAPH for used in GRAPH[name] if depth(used) < depth(name)] == []


def test_no_module_imports_itself_through_others():
    # A comparison hands itself to `report` only when it is saved, and the other two only name the classifier's type.
    allowed = {"experiments.comparison": "experiments.report", "evaluation": "classifier"}
    allowed["predictions.labelled"] = "classifier"
    graph = {name: used - {allowed.get(name)} for name, used in GRAPH.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_the_reference_has_every_public_name_and_command():
    page = (ROOT / "docs/reference.md").read_text()
    commands = [f"ulmfit {command.callback.__name__.replace('_', '-')}" for command in app.registered_commands]
    assert [name for name in (*ulmfit.__all__, *commands) if not re.search(rf"`{name}\b", page)] == []


def test_the_docs_links_lead_somewhere():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "notebooks/README.md"]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
