// An open top, which is the last cell.

/**
 * Each piece's part of its cell, with the last cell's replaced.
 *
 * @param survival The part of that cell which lies beyond the lower edge of each of its pieces
 */
vector with_top(vector part, vector survival) {
  vector[rows(survival)] top = fmax(-differences(append_row(survival, 0)), 1e-15);
  return append_row(head(part, rows(part) - rows(top)), top);
}

/** The parts, with the hazard in the last T pieces multiplied by a ratio. */
vector with_hazard_ratio(vector part, int T, real ratio) {
  return with_top(part, reverse(cumulative_sum(reverse(tail(part, T)))) ^ ratio);
}
