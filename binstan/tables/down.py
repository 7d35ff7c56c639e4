"""Tables whose bins run down a column: long files, one table a column, one row a respondent."""

import numpy as np

from binstan.errors import InputError
from binstan.tables import body, keys
from binstan.tables.grid import Column, combine, sample
from binstan.tables.headers import COUNT_ROLES, Header, is_measure, says, table_names, words_for
from binstan.tables.layout import Layout, Request, Strip, measure_of
from binstan.tables.meanings import role_of, spoken
from binstan.tables.numbers import Ints
from binstan.tables.problems import overlap_advice


def down(request: Request, bins: list[int]) -> Layout:
    return _Down(request, bins).layout()


class _Down:
    def __init__(self, request: Request, bins: list[int]) -> None:
        self.request, self.grid, self.bins = request, request.grid, bins
        self.labels = body.first_reading([self.grid.columns[i] for i in bins], request.meanings)
        self.is_bin = self.labels.is_bin
        self.header, self.rows, numeric = body.find_body(request, bins, self.is_bin)
        self.by = self.header.find("by", request.value("by"))
        self.by += [i for name in request.covariates for i in self.header.named(name)[:1]]
        self.weights = self.header.find("weights", request.value("weights"))[:1]
        named = self.header.mentioned(request.setting_columns().values())
        self.settings = [i for i in numeric if i in named]
        taken = {*bins, *self.by, *self.weights, *named}
        self.numeric = [i for i in numeric if i not in taken]
        filled = [i for i, x in enumerate(self.grid.columns) if x.filled[self.rows].any()]
        self.text = [i for i in filled if i not in taken and i not in numeric]
        self.bin_rows = self.rows[self.is_bin[self.rows]]

    def layout(self) -> Layout:
        self._check_width()
        counts = self.header.find("count", self.request.value("count"))
        if counts and self.weights:
            raise InputError("--weights is for one row a respondent. Leave out it or --count.")
        if not counts and self._has_respondents():
            return self._respondents()
        candidates = counts or self.numeric or self._headed(self._free(), "count")
        if not candidates:
            raise InputError(
                "No column holds counts. Name it with --count, or give --count none if each row "
                "is one respondent."
            )
        measured = [i for i in candidates if not self._is_key(i)] or candidates
        label = self.grid.columns[self.bins[0]]
        rows = self.rows[body.counted_rows(self.grid, self.rows, self.is_bin, label, measured)]
        if not len(rows):
            raise InputError("The table is empty: no row has a bin and a count.")
        by, key_columns, clashes = self._keys(rows, counts)
        spare = [i for i in self.numeric if i not in by]
        try:
            counts = self._narrow(counts) if counts else self._choose(spare or candidates, rows)
        except InputError as error:
            if not clashes or key_columns:
                raise
            raise InputError(f"{self._overlap(rows)} Also: {error}") from None
        strips = self._strips(counts, spare, rows)
        used = {*counts, *(strip.margin for strip in strips)}
        unused = [i for i in spare if i not in used and not self.request.value("count")]
        constant = [
            x[rows[0]] for i in self.text if len((x := self.grid.columns[i]).distinct(rows)) == 1
        ]
        return self._finish(rows, strips, key_columns, self._unused(unused), " ".join(constant))

    def _free(self) -> list[int]:
        return [i for i in range(self.header.width) if i not in (*self.bins, *self.by)]

    def _headed(self, columns: list[int], *roles: str) -> list[int]:
        return [i for i in columns if self.header.role(i) in roles]

    def _is_key(self, column: int) -> bool:
        if says(self.header.name(column), "key") and not self.header.role(column):
            return True
        cells = self.grid.columns[column].distinct(self.bin_rows[:300])
        return any(x.isdigit() and x.startswith("0") and len(x) > 1 for x in cells)

    def _check_width(self) -> None:
        """An unquoted comma in 1,200 pushes cells out past the header."""
        headed = [i for i, path in enumerate(self.header.paths) if path]
        if self.grid.separator != "," or not headed or len(self.header.paths[headed[-1]]) > 1:
            return
        for column in self.grid.columns[headed[-1] + 1 :]:
            for row in self.rows[column.where(lambda x: x[:1].isdigit())[self.rows]][:1]:
                if self.is_bin[row] or row < self.bin_rows.max(initial=0):
                    raise InputError(
                        f"Row {self.grid.number(row)} has more cells than the header. Put quotes "
                        "around labels and numbers that hold a comma, or name every column."
                    )

    def _has_respondents(self) -> bool:
        if self.request.says_none("count") or self.weights:
            return True
        codes = self.labels.codes[self.bin_rows]
        times = np.bincount(codes)[np.unique(codes)] if len(codes) else np.ones(1)
        exact = (self.labels.low == self.labels.high)[
            codes
        ].all() and not self.request.options.edges
        spare = [i for i in self.numeric if not self._is_key(i)]
        if self._headed(spare, *COUNT_ROLES, "percent") or self._headed(self._free(), "count"):
            return False
        if not spare:
            return bool(exact or times.max() > 1 or self.request.meanings.is_codebook)
        if exact and not self.request.value("bins"):
            return False
        if times.max() == 1 and not exact:
            return False
        if not exact and not self._keys(self.bin_rows, [])[2] and times.min() * 2 >= times.max():
            return False
        values = self.labels.low[codes]
        like_a_tally = times.min() == times.max() and (not exact or (values % 1 == 0).all())
        if weights := self._headed(spare, "mass"):
            raise InputError(
                f"Column {self.header.show(weights[0])} may hold weights. Give --weights "
                f"{weights[0] + 1} to use them, or --count none to count each row once."
            )
        if like_a_tally and (not exact or np.ptp(values) < 3 * len(values)):
            raise InputError(
                f"The counts may be in column {self.header.listing(spare)}. Name the column with "
                "--count, or give --count none if each row is one respondent."
            )
        return True

    def _respondents(self) -> Layout:
        rows = self.rows[body.respondent_rows(self.grid, self.rows, self.is_bin)]
        by = [self.grid.columns[i].take(rows) for i in self.by]
        remarks = ("Each row is counted as one observation.",) if len(self.grid.columns) > 1 else ()
        strip = Strip(self.weights[0], measure="weights") if self.weights else Strip(None)
        return self._finish(rows, [strip], by, () if self.weights else remarks, respondents=True)

    def _keys(self, rows: Ints, counts: list[int]) -> tuple[list[int], list[Column], int]:
        """The key columns, their cells, and how many rows still clash within a table."""
        clashes = keys.overlaps(self.labels.codes[rows], self.labels.low, self.labels.high)
        cells = {
            i: self.grid.columns[i].take(rows)
            for i in (*self.by, *self.text, *self.numeric)
            if i not in counts
        }
        given = [keys.filled_down(cells[i]) for i in self.by if i in cells]
        base = combine(np.zeros_like(rows), *(column.codes for column in given))
        if self.request.value("by") or self.request.says_none("by"):
            return self.by, given, clashes(base)
        numbers = [i for i in self.numeric if i in cells and not self.header.role(i)]
        named = [i for i in numbers if self._is_key(i)]
        spare = [
            i
            for i in numbers
            if i < self.bins[0] or (i < max(self.numeric) and self._is_even(cells[i]))
        ]
        tiers = [{i: cells[i] for i in tier if i in cells} for tier in (self.text + named, spare)]
        within = (lambda groups: clashes(combine(base, groups))) if given else clashes
        found, left = keys.find_keys(tiers, within, len(rows), len(rows) / 2)
        if not found and not given:
            found = self._only_key(tiers[0], len(rows))
        columns = given + [keys.filled_down(cells[i]) for i in found]
        if left and (titles := body.sections(self.grid, rows, self.is_bin)):
            if not clashes(combine(titles.codes, *(column.codes for column in columns))):
                return self.by + found, [titles, *columns], 0
        return self.by + found, columns, left

    @staticmethod
    def _is_even(column: Column) -> bool:
        """Whether each value fills about as many rows, as a key does and a count does not."""
        sizes = np.bincount(column.codes)
        return bool(sizes.min() > 1 and sizes.min() * 2 >= sizes.max())

    def _only_key(self, columns: dict[int, Column], rows: int) -> list[int]:
        """A key that no clash reveals: one table cut from a larger file keeps its name."""
        for index, column in columns.items():
            headed = bool(words_for("key").fullmatch(spoken(self.header.name(index))))
            if len(column.texts) == 1 and (headed or len(columns) == 1):
                return [index]
            if headed and len(self.bins) == 2 and len(column.texts) < rows:
                return [index]
        return []

    def _overlap(self, rows: Ints) -> str:
        rows = rows[self.is_bin[rows]]
        codes = self.labels.codes[rows]
        texts = [self.grid.columns[self.bins[0]][row] for row in rows[:2000]]
        numbers = [self.grid.number(row) for row in rows[:2000]]
        return overlap_advice(texts, numbers, self.labels.low[codes], self.labels.high[codes])

    def _narrow(self, counts: list[int]) -> list[int]:
        """A heading such as "All races" spans means and errors as well as counts."""
        if len(counts) > len(",".join(self.request.value("count")).split(",")):
            counts = self._headed(counts, *COUNT_ROLES) or self._headed(counts, "") or counts
        for column in self._headed(counts, "cumulative"):
            raise InputError(
                f"Column {self.header.show(column)} is cumulative. Give --count a column with "
                "each bin's own count."
            )
        return counts

    def _choose(self, columns: list[int], rows: Ints) -> list[int]:
        header = self.header
        columns = [i for i in columns if not self._is_key(i) or i > self.bins[0]] or columns
        named = self._headed(columns, "count") or self._headed(columns, "value")
        plain = [i for i in self._headed(columns, "", "counted") if not self._is_key(i)]
        if len(plain) > 2 and not named:  # Among AT, BE and DK, SE is Sweden.
            plain = [i for i in columns if i in plain or len(header.name(i)) == 2]
        plain = [i for i in plain if i > self.bins[0]] or [i for i in plain if header.name(i)]
        found = named or plain or self._headed(columns, "percent") or self._headed(columns, "mass")
        if not found and len(columns) == 1 and header.role(columns[0]) in ("", "cumulative"):
            found = columns
        others = self._headed(columns + self.settings, "statistic")
        cumulative = [i for i in found if not named and self._is_running_sum(i, found, rows)]
        if found and not (len(found) > 1 and (set(others) - set(self.settings) or cumulative)):
            return self._narrow(found[:1]) if len(found) == 1 else found
        raise InputError(
            f"Which column holds the counts? Choose with --count: {header.listing(found or columns)}."
        )

    def _is_running_sum(self, column: int, others: list[int], rows: Ints) -> bool:
        rows = rows[self.is_bin[rows]][:50]
        before = others[max(others.index(column) - 1, 0)]
        sums = np.cumsum(self.grid.columns[before].numbers()[rows])
        same = np.allclose(self.grid.columns[column].numbers()[rows], sums)
        return before != column and len(rows) > 2 and sums[0] < sums[-1] and same

    def _strips(self, counts: list[int], spare: list[int], rows: Ints) -> list[Strip]:
        header = self.header
        margins = [i for i in self._headed(spare, "margin", "error") if i not in counts]
        owners = [i for i in dict.fromkeys([*counts, *spare, *self.settings]) if i not in margins]
        margin_of = {header.closest(i, owners): i for i in reversed(margins)}
        cells = rows[sample(np.ones(len(rows), dtype=bool))]
        return [
            Strip(
                i,
                name,
                "",
                margin_of.get(i),
                measure_of(header.name(i), self.grid.columns[i].distinct(cells)),
            )
            for i, name in zip(counts, _names(header, counts, owners), strict=True)
        ]

    def _unused(self, columns: list[int]) -> tuple[str, ...]:
        names = [self.header.name(i) for i in columns if self.header.role(i) in ("", "counted")]
        names = [name for name in names if name and not says(name, "key")]
        return (
            (f"Not read as counts: {', '.join(sorted(names))}. --count chooses.",) if names else ()
        )

    def _finish(
        self,
        rows: Ints,
        strips: list[Strip],
        by: list[Column],
        remarks: tuple[str, ...],
        context: str = "",
        respondents: bool = False,
    ) -> Layout:
        bins = [self.grid.columns[i].take(rows) for i in self.bins]
        if not respondents:
            bins[0] = self._with_totals(bins, rows)
        variable = self.header.name(self.bins[0])
        if len(bins) == 2:
            variable = words_for("lower", "bound").sub("", spoken(variable)).strip()
        if spoken(variable) in ("bin", "bins", "label", "labels", "value", "values", "code"):
            variable = ""
        headings = " ".join(self.header.name(x.column) for x in strips if x.column is not None)
        context = f"{self.header.title} {context} {headings if says(headings, 'thousands') else ''}"
        return Layout(self.header, rows, strips, bins, by, variable, respondents, remarks, context)

    def _with_totals(self, bins: list[Column], rows: Ints) -> Column:
        """Where a row has no label and "Total" stands in another column, make that its label."""
        blank = ~np.any([column.filled for column in bins], axis=0)
        codes, texts = bins[0].codes.copy(), list(bins[0].texts)
        for index in (*self.by, *self.text, *self.numeric[:1]) if blank.any() else ():
            column = self.grid.columns[index]
            own = set(column.distinct(rows[blank])) - set(column.distinct(rows[~blank]))
            for text in [x for x in own if x and role_of(x) in ("total", "statistic", "note")]:
                codes[blank & (column.codes[rows] == column.texts.index(text))] = len(texts)
                texts.append(text)
        return (
            Column.of(codes, texts, bins[0].declared).take(slice(None)) if blank.any() else bins[0]
        )


def _names(header: Header, counts: list[int], owners: list[int]) -> list[str]:
    """What each column's table is called; nothing, if the file has only the one."""
    paths = {i: tuple(x for x in header.paths[i] if not is_measure(x)) for i in owners}
    peers = [i for i in owners if i in counts or header.role(i) == header.role(counts[0])]
    if len(peers) == 1:
        return [""]
    names = dict(zip(peers, table_names([paths[i] for i in peers]), strict=True))
    chosen = [names[i] for i in counts]
    if len(counts) > 1 and len(set(chosen) - {""}) < len(chosen):
        chosen = [header.name(i) for i in counts]
        return [
            x if x and chosen.count(x) == 1 else f"column {header.show(i)}"
            for x, i in zip(chosen, counts, strict=True)
        ]
    return chosen
