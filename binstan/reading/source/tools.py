"""Histograms as monitoring and tracing tools print them."""

import dataclasses
import re
from collections import Counter
from typing import Any

from binstan.common.deferred import pd
from binstan.common.errors import InputError
from binstan.reading.grid import About, Grid
from binstan.reading.labels.grammar import unit_named
from binstan.reading.source.frames import from_frame

Rows = dict[int, dict[str, Any]]  # The cells of each line that holds data.

_SAMPLE = re.compile(
    r'\s*([^\s{#][^{]*?)_(bucket|count|sum)(?:\s*\{((?:[^"}]|"(?:[^"\\]|\\.)*")*)\})?'
    r"\s+(\S+)(?:\s+[\d.]+)?(?:\s+#.*)?\s*"
)
_QUOTED_NAME = re.compile(r'^\s*\{\s*"([^"{]+)"\s*(?:,|(?=\}))')
_LABEL = re.compile(r'"?([\w.]+)"?\s*=\s*"((?:[^"\\]|\\.)*)"')
_PERCENTILE = re.compile(r"\s*([\d.]+)[ ,]+[01]\.\d+[ ,]+(\d+)(?:[ ,]+\S+)?\s*")
_BCC = re.compile(r"\s*(-?\d+) -> (-?\d+) *: (\d+)(?: *\|.*)?\s*")
_BCC_HEADING = re.compile(r"\s*(\S.*?) *: count +distribution\s*")
_BPFTRACE = re.compile(r"\s*[(\[](-?\d+[KMGTPE]?|\.{3})(?:, (\S+))?[)\]] +(\d+) \|.*")


def read_tool(text: str) -> Grid | None:
    """None if no known tool wrote the text."""
    head = text[: 2**21]
    for signs, read in _TOOLS.items():
        if any(sign in head for sign in signs) and (grid := read(text.split("\n"))):
            return grid
    return None


def _grid(
    rows: Rows, variables: dict[str, tuple[str, str]], remarks: tuple[str, ...] = (), **options: Any
) -> Grid | None:
    """A row for every line, so that messages give the file's own line numbers."""
    if not rows:
        return None
    frame = pd.DataFrame.from_dict(rows, orient="index").reindex(range(max(rows) + 1))
    keys = [x for x in frame if x in ("metric", "series") and frame[x].nunique() > 1]
    options |= {"bins": "bin", "count": "count", "by": keys or "none", "decimal": "."}
    return dataclasses.replace(
        from_frame(frame), about=About(options, variables=variables, remarks=remarks)
    )


def _prometheus(lines: list[str]) -> Grid | None:
    """Each series has cumulative buckets, a count and a sum, which gives the column "mean"."""
    rows: Rows = {}
    sums, counts = {}, {}
    for number, line in enumerate(lines):
        if sample := _SAMPLE.fullmatch(_QUOTED_NAME.sub(r"\1{", line)):
            metric, kind, labels, value = sample.groups("")
            pairs = dict(_LABEL.findall(labels))
            edge = pairs.pop("le", None) if kind == "bucket" else "Total"
            series = ",".join(f"{name}={x}" for name, x in sorted(pairs.items())) or metric
            if kind == "sum":
                sums[metric, series] = pd.to_numeric(value, errors="coerce")
            elif edge:
                rows[number] = {"metric": metric, "series": series, "bin": edge, "count": value}
                counts[metric, series] = pd.to_numeric(value, errors="coerce")
    # Summaries have a count and a sum too.
    bucketed = [x for x in rows.values() if x["bin"] != "Total"]
    edged = {(x["metric"], x["series"]) for x in bucketed if "inf" not in x["bin"].lower()}
    bare = {(x["metric"], x["series"]) for x in bucketed} - edged
    rows = {number: x for number, x in rows.items() if (x["metric"], x["series"]) in edged}
    metrics = {metric for metric, _ in edged}
    for row in rows.values():
        key = row["metric"], row["series"]
        row["mean"] = sums[key] / counts[key] if key in sums and counts[key] else None
    variables = {x: (x, unit_named(x.rpartition("_")[2])) for x in metrics}
    names = ", ".join(sorted(" ".join(dict.fromkeys(x)) for x in bare))
    if bare and not edged:
        raise InputError(f"The only bucket of {names} is +Inf, which says nothing of the values.")
    remarks = (f"Left out, as the only bucket is +Inf: {names}.",) * bool(bare)
    return _grid(rows, variables, remarks, edges="upper", cumulative=True)


def _hdr_histogram(lines: list[str]) -> Grid | None:
    """A value is printed once for each percentile that it holds, with its running total."""
    rows: Rows = {}
    seen, block = set(), 0
    for number, line in enumerate(lines):
        block += "Percentile" in line and "TotalCount" in line
        if not block:
            continue
        if (row := _PERCENTILE.fullmatch(line)) and (block, row[1]) not in seen:
            rows[number] = {"series": str(block), "bin": row[1], "count": row[2]}
            seen.add((block, row[1]))
        elif row:  # Values that differ only beyond the digits printed.
            rows[next(reversed(rows))]["count"] = row[2]
    return _grid(rows, {}, edges="upper", cumulative=True)


def _tracing(lines: list[str]) -> Grid | None:
    """The histograms of BCC ("4 -> 7 : 12") and bpftrace ("[4, 8) 12 |@@|"), under their titles."""
    rows: Rows = {}
    times: Counter[str] = Counter()
    title = series = variable = ""
    variables = {}
    for number, line in enumerate(lines):
        if row := _BCC.fullmatch(line):
            edges, count = f"[{row[1]}, {int(row[2]) + 1})", row[3]
        elif row := _BPFTRACE.fullmatch(line):
            low, high = _edge(row[1], "-inf"), _edge(row[2] or row[1], "inf")
            edges, count = f"[{low}, {int(low) + 1 if low == high else high})", row[3]
        else:
            if heading := _BCC_HEADING.fullmatch(line):
                variable = heading[1]
            elif name := re.fullmatch(r"@(\w*)(.*):\s*", line):
                title, variable = "".join(name.groups()), name[1]
            elif " = " in line:
                title = line.strip()
            continue
        if number - 1 not in rows:  # With an interval, tools print the same title again and again.
            times[title] += 1
            series = f"{title} {times[title]}".strip() if times[title] > 1 or not title else title
            variables[series] = variable, unit_named(variable.rpartition("_")[2])
        rows[number] = {"series": series, "bin": edges, "count": count}
    return _grid(rows, variables)


def _edge(text: str, open_end: str) -> str:
    """To bpftrace, 4K is 4096."""
    if match := re.fullmatch(r"(\d+)([KMGTPE])", text):
        return str(int(match[1]) * 1024 ** ("KMGTPE".index(match[2]) + 1))
    return open_end if text == "..." else text


_TOOLS = {
    ("_bucket{", "_bucket {", "_bucket\t{", '_bucket"'): _prometheus,
    ("TotalCount",): _hdr_histogram,
    (": count ", " |@"): _tracing,
}
