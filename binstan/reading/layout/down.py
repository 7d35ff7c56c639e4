"""Tables whose bins run down a column: long files, one table a column, one row a respondent."""

from dataclasses import replace

import numpy as np

from binstan.common.errors import InputError, Remedy
from binstan.common.spelling import option
from binstan.reading.grid import Column, combine
from binstan.reading.labels.headings import COUNT_ROLES, is_only, says, without_marks, words_for
from binstan.reading.labels.meanings import role_of, spoken
from binstan.reading.layout import body, counts, keys
from binstan.reading.layout.counts import headed
from binstan.reading.layout.headers import Header
from binstan.reading.layout.roles import CountColumn, Layout
from binstan.reading.numerals import is_padded
from binstan.reading.problems import RESPONDENTS, cell_hint, overlap
from binstan.reading.request import Request
from binstan.reading.words import VALID
from binstan.tables.bins import MOST_ROWS, require_few
from binstan.tables.edges import class_width
from binstan.tables.numbers import Flags, Ints


def down(request: Request, bins: list[int]) -> Layout:
    grid = keys.with_outer_labels(request.grid, bins[0]) if len(bins) == 1 else request.grid
    return _Down(request._replace(grid=grid), bins).layout()


class _Down:
    def __init__(self, request: Request, bins: list[int]) -> None:
        self.request, self.grid, self.bins = request, request.grid, bins
        _require_few_rows(request, bins)
        self.labels = body.first_reading([self.grid.columns[i] for i in bins], request.meanings)
        self.is_bin = self.labels.is_bin
        head, self.rows = request.blocks[:2]
        self.is_bin[head] = False
        if len(bins) == 1:
            labels = self.grid.columns[bins[0]]
            self.is_bin[body.years_as_titles(self.grid, labels, self.is_bin)] = False
        if not len(self.rows):
            raise InputError("The table is empty: there is no bin under the header.")
        numeric = [i for i in request.blocks.numeric if i not in bins]
        self.header = Header(self.grid, head, numeric)
        self.by = self.header.find("by", request.value("by"))
        self.by += [i for name in request.covariates for i in self.header.named(name)[:1]]
        self.weights = self.header.find("weights", request.value("weights"))[:1]
        self.design = [
            i for name in ("strata", "cluster") for i in self.header.find(name, request.value(name))
        ]
        named = self.header.mentioned(request.setting_columns().values())
        self.settings = [i for i in numeric if i in named]
        taken = {*bins, *self.by, *self.weights, *self.design, *named}
        self.numeric = [i for i in numeric if i not in taken]
        self.constants = self.header.mentioned(request.constants)
        filled = [i for i, x in enumerate(self.grid.columns) if x.filled[self.rows].any()]
        self.text = sorted({*filled} - taken - {*numeric})
        self.bin_rows = self.rows[self.is_bin[self.rows]]
        self.subtotals = self.rows[:0]  # Rows that both name a block and hold its total.

    def layout(self) -> Layout:
        self._check_width()
        header, grid = self.header, self.grid
        given = counts.named_counts(header, self.request.value("count"))
        if given and self.weights:
            raise InputError(
                f"{option('weights')} is for one row a respondent. Drop either it or "
                f"{option('count')}."
            )
        if not given and self._has_respondents():
            return self._respondents()
        numbers = [i for i in self.numeric if not says(header.name(i), "id") or header.role(i)]
        numbers = [i for i in numbers if i not in self.constants]
        if self.request.options.cumulative:
            numbers = headed(header, numbers, "cumulative") or numbers
        candidates = given or numbers or headed(header, self._free(), "count")
        if not candidates:
            raise InputError("No column holds counts.", RESPONDENTS, hint=_count_hint())
        candidates = [i for i in candidates if not self._is_key(i)] or candidates
        labels = grid.columns[self.bins[0]]
        rows = self.rows[body.counted_rows(grid, self.rows, self.is_bin, labels, candidates)]
        if not len(rows):
            raise InputError("The table is empty: no row has a bin and a count.")
        # Explicit bounds may overlap, so those need no adding of tables to be one.
        adds = self.request.adds and not (len(self.bins) == 2 and self.request.says_none("by"))
        by, key_columns, clashes = self._keys(rows, given, adds)
        spare = [i for i in self.numeric if i not in (*by, *self.constants)]
        binned = self.is_bin[rows] | ~self.is_bin[rows].any()
        tables = combine(np.zeros_like(rows)[binned], *(x.codes[binned] for x in key_columns))
        try:
            free = [i for i in candidates if i not in by]
            chosen = given or counts.choose_counts(
                grid, header, free, self.bins[0], rows[binned], tables
            )
        except InputError as error:
            if not clashes or key_columns:
                raise
            first = self._overlap(rows)
            raise first.replace(hint=f"{first.hint} Also: {error.cause}".strip()) from None
        unused = sorted({*spare} - {*chosen})
        totals = unused and counts.repeated_totals(grid, header, spare, rows[binned], tables)
        counted = counts.describe(grid, header, chosen, spare + self.settings, totals, rows[:600])
        constant = [x[0] for i in self.text if len(x := grid.columns[i].distinct(rows)) == 1]
        layout = self._finish(rows, counted, key_columns, (), " ".join(constant))
        return replace(layout, added_keys=(len(by) - len(self.by)) * adds)

    def _free(self) -> list[int]:
        return [i for i in range(self.header.width) if i not in (*self.bins, *self.by)]

    def _is_key(self, column: int) -> bool:
        if says(self.header.name(column), "key") and not self.header.role(column):
            return True
        return is_padded(self.grid.columns[column].distinct(self.bin_rows[:300]))

    def _check_width(self) -> None:
        """An unquoted comma in 1,200 pushes cells out past the header."""
        headed = [i for i, path in enumerate(self.header.paths) if path]
        if self.grid.about.keys:  # which were added to the file's own columns
            return
        if self.grid.separator != "," or not headed or len(self.header.paths[headed[-1]]) > 1:
            return
        last = self.grid.columns[headed[-1]].distinct(self.bin_rows[:300])
        if all(text.endswith("%") for text in last):  # SurveyMonkey leaves its counts unheaded.
            return
        for column in self.grid.columns[headed[-1] + 1 :]:
            for row in self.rows[column.where(lambda x: x[:1].isdigit())[self.rows]][:1]:
                if self.is_bin[row] or row < self.bin_rows.max(initial=0):
                    raise InputError(
                        f"Row {self.grid.number(row)} has more cells than the header, as when a "
                        "label or number holds a comma and has no quotes.",
                        Remedy({"separator": "tab"}, "if commas part no columns"),
                        Remedy({"separator": "space"}, "if spaces do"),
                        hint=cell_hint(),
                    )

    def _has_respondents(self) -> bool:
        if self.request.says_none("count") or self.weights:
            return True
        if self.design and not headed(self.header, self._free(), "count", "mass"):
            return True
        codes = self.labels.codes[self.bin_rows]
        times = np.bincount(codes)[np.unique(codes)] if len(codes) else np.ones(1)
        single = self.labels.low == self.labels.high
        exact = single[codes].all() and not self.request.options.edges
        spare = [i for i in self.numeric if not (self._is_key(i) or i in self.constants)]
        if headed(self.header, spare, *COUNT_ROLES, "percent", "cumulative") or headed(
            self.header, self._free(), "count"
        ):
            return False
        if not spare:
            coded = self.request.meanings.is_codebook
            return bool(exact or times.max() > 1 or coded or self.request.covariates)
        if not len(codes) or (exact and not self.request.value("bins")):
            return False
        if not exact:
            by, _, clashes = self._keys(self.bin_rows, [])
            even = times.min() * 2 >= times.max()
            if times.max() == 1 or (not clashes and even and set(spare) - set(by)):
                return False
        values = self.labels.low[codes]
        are_dense = exact and (values == values.round()).all() and np.ptp(values) < 3 * len(values)
        are_even = exact and len(set(values)) > 3 and class_width(np.unique(values)) > 0
        if weights := headed(self.header, spare, "mass"):
            raise InputError(
                f"Column {self.header.show(weights[0])} may hold weights.",
                Remedy({"weights": weights[0] + 1}, "to use them"),
                Remedy({"count": "none"}, "to count each row once"),
            )
        if times.min() == times.max() and (not exact or are_dense or are_even):
            spare = counts.without_derived(self.grid, spare, self.bins[0], self.bin_rows[:200])
            raise InputError(
                f"The counts may be in column {self.header.listing(spare)}.",
                *counts.choices(self.header, spare, *([i] for i in spare)),
                RESPONDENTS,
                hint=_count_hint(),
            )
        return True

    def _respondents(self) -> Layout:
        rows = body.respondent_rows(self.grid, self.rows)
        by = [self.grid.columns[i].take(rows) for i in self.by]
        remarks = ("Each row is counted as one observation.",) if len(self.grid.columns) > 1 else ()
        counted = CountColumn(self.weights[0], measure="weights") if self.weights else None
        return self._finish(
            rows,
            [counted or CountColumn(None)],
            by,
            () if self.weights else remarks,
            respondents=True,
        )

    def _keys(
        self, rows: Ints, taken: list[int], adds: bool = False
    ) -> tuple[list[int], list[Column], int]:
        """The key columns, their cells, and how many rows still clash within a table."""
        clashes = keys.overlaps(self.labels.codes[rows], self.labels.low, self.labels.high)
        cells = {
            i: self.grid.columns[i].take(rows)
            for i in (*self.by, *self.text, *self.numeric)
            if i not in taken
        }
        known = [] if self.request.options.by else self.header.known_keys()
        by = [i for i in dict.fromkeys(self.by + known) if i in cells]
        given = [keys.filled_down(cells[i]) for i in by]
        base = combine(np.zeros_like(rows), *(column.codes for column in given))
        if self.request.options.by and not (adds and clashes(base)):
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
        if adds and left:
            return self.by, given, clashes(base)
        if not found and not given:
            found = self._only_key(tiers[0], len(rows))
        columns = given + [keys.filled_down(cells[i]) for i in found]
        for titles in body.sections(self.grid, rows, self.is_bin, self.labels) if left else ():
            if not clashes(combine(*(column.codes for column in (*titles, *columns)))):
                return by + found, [*titles, *columns], 0
        if left and len(self.bins) == 1:
            labels = self.grid.columns[self.bins[0]].take(rows)
            blocks = body.subtotal_sections(labels, self.is_bin[rows])
            if blocks and not clashes(combine(blocks[0].codes, *(x.codes for x in columns))):
                self.subtotals = rows[blocks[1]]
                return by + found, [*columns, blocks[0]], 0
        return by + found, columns, left

    @staticmethod
    def _is_even(column: Column) -> bool:
        """Whether each value fills about as many rows, as a key does and a count does not."""
        sizes = np.bincount(column.codes)
        return bool(sizes.min() > 1 and sizes.min() * 2 >= sizes.max())

    def _only_key(self, columns: dict[int, Column], rows: int) -> list[int]:
        """A key that no clash reveals: one table cut from a larger file keeps its name."""
        for index, column in columns.items():
            headed = is_only(self.header.name(index), "key")
            if len(column.texts) == 1 and (headed or (len(columns) == 1 and index < self.bins[0])):
                return [index]
            if headed and len(self.bins) == 2 and len(column.texts) < rows:
                return [index]
        return []

    def _overlap(self, rows: Ints) -> InputError:
        rows = rows[self.is_bin[rows]]
        codes = self.labels.codes[rows]
        texts = [self.grid.columns[self.bins[0]][row] for row in rows[:2000]]
        numbers = [self.grid.number(row) for row in rows[:2000]]
        return overlap(
            texts, numbers, self.labels.low[codes[:2000]], self.labels.high[codes[:2000]]
        )

    def _finish(
        self,
        rows: Ints,
        counted: list[CountColumn],
        by: list[Column],
        remarks: tuple[str, ...],
        context: str = "",
        respondents: bool = False,
    ) -> Layout:
        bins = [self.grid.columns[i].take(rows) for i in self.bins]
        if not respondents:
            bins[0] = self._with_totals(bins, rows)
            bins[0] = _relabel(bins[0], np.isin(rows, self.subtotals), "Total")
            bins[0] = _relabel(bins[0], self._declared_missing(rows), "Missing")
        variable = without_marks(self.header.name(self.bins[0]), self.request.footnotes())
        if len(bins) == 2:
            variable = words_for("lower", "bound").sub("", spoken(variable)).strip()
        if spoken(variable) in ("bin", "bins", "label", "labels", "value", "values", "code"):
            variable = ""
        headings = " ".join(self.header.name(x.column) for x in counted if x.column is not None)
        context = f"{self.header.title} {context} {headings if says(headings, 'thousands') else ''}"
        return Layout(
            self.request,
            self.header,
            rows,
            counted,
            bins,
            by,
            variable,
            respondents,
            remarks,
            context,
            outcome=tuple(self.bins),
        )

    def _declared_missing(self, rows: Ints) -> Flags:
        """SPSS writes "Valid" or "Missing" before each block of values, so 99 may be no value."""
        missing = np.zeros(len(rows), dtype=bool)
        if self.bins[0] - 1 in self.text:
            status = self.grid.columns[self.bins[0] - 1]
            if status[rows[0]].lower() in VALID:
                marks = keys.filled_down(status.take(rows))
                missing = marks.where(lambda text: role_of(text) == "non-answer")
        return missing & self.is_bin[rows]

    def _with_totals(self, bins: list[Column], rows: Ints) -> Column:
        """Where a row has no label and "Total" stands in another column, make that its label."""
        blank = ~np.any([column.filled for column in bins], axis=0)
        if not blank.any():
            return bins[0]
        codes, texts = bins[0].codes.copy(), list(bins[0].texts)
        for index in (*self.by, *self.text, *self.numeric[:1]):
            column = self.grid.columns[index]
            only_in_blank_rows = set(column.distinct(rows[blank])) - set(
                column.distinct(rows[~blank])
            )
            for text in [
                x for x in only_in_blank_rows if x and role_of(x) in ("total", "statistic", "note")
            ]:
                codes[blank & (column.codes[rows] == column.texts.index(text))] = len(texts)
                texts.append(text)
        return Column.of(codes, texts, bins[0].declared).take(slice(None))


def _count_hint() -> str:
    return f"{option('count')} names the column, or takes 'none' for one row a respondent."


def _require_few_rows(request: Request, bins: list[int]) -> None:
    """Of a file that can only be one table, before the slow work on each of its labels."""
    grid, rows = request.grid, request.blocks.body
    has_keys = len(grid.columns) > len(bins) + 1 and not request.says_none("count")
    if len(rows) > MOST_ROWS and not (has_keys or request.options.by or request.covariates):
        require_few(int(combine(*(grid.columns[i].codes[rows] for i in bins)).max()) + 1)


def _relabel(labels: Column, rows: Flags, text: str) -> Column:
    if not rows.any():
        return labels
    codes = np.where(rows, len(labels.texts), labels.codes)
    return Column.of(codes, [*labels.texts, text], labels.declared).take(slice(None))
