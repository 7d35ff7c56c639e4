// The curve model's likelihood.

/**
 * The log share of each cell: first the curve's K, then those with a share of their own.
 *
 * @param y The K - 2 log gaps in z between knots, the z of the middle knot, and the log odds of
 *   each cell of its own against the curve
 * @param middle The position of the middle knot
 * @param K The number of the curve's cells
 */
vector cell_log_shares(vector y, int middle, int K) {
  vector[K - 1] z = cumulative_sum(append_row(0, exp(head(y, K - 2))));
  z += y[K - 1] - z[middle];
  vector[K] log_share;
  real left = negative_infinity();
  for (k in 1:K) {
    real right = k < K ? standard_normal_tail(z[k]) : positive_infinity();
    log_share[k] = log_between_tails(left, right);  // log_diff_exp of two normal lcdfs
    left = right;
  }
  if (rows(y) < K) return log_share;
  vector[rows(y) - K + 2] log_part = log_softmax(append_row(0, y[K:]));
  return append_row(log_part[1] + log_share, log_part[2:]);
}

/**
 * counts ~ multinomial(the rows' probabilities), without the constant. Rows may overlap.
 *
 * @param y As in cell_log_shares
 * @param table The middle knot, the order of the cells, each row's first and last cell in that
 *   order, and its count
 * @param K The number of the curve's cells
 */
real table_log_lik(vector y, data tuple(int, array[] int, array[] int, array[] int, vector) table,
                   int K) {
  vector[size(table.2)] log_share = cell_log_shares(y, table.1, K)[table.2];
  vector[rows(table.5)] log_p = log_share[table.3];
  if (sum(table.4) > sum(table.3)) {  // some row holds several cells
    vector[rows(log_share)] share = exp(log_share);
    vector[rows(log_share)] reached = cumulative_sum(share);
    log_p = log(share[table.3] + (reached[table.4] - reached[table.3]));
  }
  return dot_product(table.5, log_p);
}
