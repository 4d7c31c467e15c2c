"""`mlc graph script`: a request's plan as Mermaid or DOT."""

from __future__ import annotations

import re
from typing import NamedTuple

from mlc.cli.commands.isolated_home import home_for
from mlc.cli.parse.call import Call
from mlc.cli.render.listing import Result, answer, text_flag
from mlc.cli.render.terminal import Terminal
from mlc.errors import UsageError
from mlc.run.events import CACHED, SKIPPED, UNDECIDED, Node
from mlc.run.requests import RequestRunner


class Vertex(NamedTuple):
    id: str
    label: str
    status: str


class Edge(NamedTuple):
    source: str
    target: str
    after: bool  # the target runs after the source's own step
    undecided: bool


def graph(call: Call) -> Result:
    name = text_flag(call, "format") or "mermaid"
    draw = {"mermaid": mermaid, "dot": dot}.get(name.lower())
    if not draw:
        raise UsageError(f"`{name}` is not a format of graphs", hint="choose `mermaid` or `dot`")
    flags = {flag: value for flag, value in call.request.items() if flag != "format"}
    with home_for(call):
        request = RequestRunner(flags, [Terminal(silent=True)])
        vertices, edges = collect(request.plan().node)
    vertices = [v._replace(label=request.session.secrets.mask(v.label)) for v in vertices]
    text = draw(vertices, edges)
    rows = [vertex._asdict() for vertex in vertices]
    return answer(call, rows, text, edges=[edge._asdict() for edge in edges], text=text)


def collect(root: Node) -> tuple[list[Vertex], list[Edge]]:
    """Return a plan's vertices and edges. A script that several others need is drawn once."""
    vertices: dict[str, Vertex] = {}
    edges: dict[Edge, None] = {}
    for node in root.walk():
        if node.status == SKIPPED or (node.parent and _label(node.parent) not in vertices):
            continue
        label = _label(node)
        vertex = vertices.setdefault(label, Vertex(f"n{len(vertices)}", label, node.status))
        if node.parent:
            source = vertices[_label(node.parent)].id
            edges[Edge(source, vertex.id, node.after, node.status == UNDECIDED)] = None
    return list(vertices.values()), list(edges)


def _label(node: Node) -> str:
    return node.label + (f" ({node.version})" if node.version else "")


def mermaid(vertices: list[Vertex], edges: list[Edge]) -> str:
    lines = ["flowchart LR"]
    for vertex in vertices:
        label = re.sub(r"[^\w .,:/()+=@-]", lambda match: f"#{ord(match[0])};", vertex.label)
        lines.append(f'  {vertex.id}["{label}"]' + ":::cached" * (vertex.status == CACHED))
    for edge in edges:
        arrow = ("-.->" if edge.undecided else "-->") + "|then|" * edge.after
        lines.append(f"  {edge.source} {arrow} {edge.target}")
    return "\n".join([*lines, "  classDef cached fill:#d8f0d8,color:#000"])


def dot(vertices: list[Vertex], edges: list[Edge]) -> str:
    lines = ["digraph mlc {", "  rankdir=LR;", "  node [shape=box];"]
    for vertex in vertices:
        label = re.sub(r'(["\\])', r"\\\1", vertex.label).replace("&", "&amp;")
        style = ', style=filled, fillcolor="#d8f0d8"' * (vertex.status == CACHED)
        lines.append(f'  {vertex.id} [label="{label}"{style}];')
    for edge in edges:
        styles = {"style=dashed": edge.undecided, 'label="then"': edge.after}
        looks = ", ".join(style for style, applies in styles.items() if applies)
        lines.append(f"  {edge.source} -> {edge.target}{looks and f' [{looks}]'};")
    return "\n".join([*lines, "}"])
