// The likelihood of a table, without the multinomial constant.

/**
 * counts ~ multinomial(p)
 *
 * @param counts Of each row
 * @param log_p Each row's log probability, or log density if it is an exact value
 */
real table_log_lik(data vector counts, vector log_p) {
  real lp = 0;
  for (k in 1:rows(counts)) {
    if (counts[k] > 0) lp += counts[k] * log_p[k];  // 0 * -inf would be NaN
  }
  return lp;
}

/**
 * Log probabilities of the rows, given that a value could be recorded at all.
 *
 * @param log_p Those of the rows, and last that of the recordable range: 0 without truncation
 */
vector recorded(vector log_p) {
  return head(log_p, rows(log_p) - 1) - log_p[rows(log_p)];
}

/**
 * A hurdle: exact zeros have a share of their own, and the family describes the other values.
 *
 * @param log_p Each row's log probability under the family
 * @param hi Each row's upper bound, which is 0 for the zeros
 * @param zero Their share; 0 for no hurdle
 */
vector with_zeros(vector log_p, data vector hi, real zero) {
  if (zero == 0) return log_p;
  vector[rows(log_p)] all_rows = log_p + log1m(zero);
  for (k in 1:rows(log_p)) {
    if (hi[k] == 0) all_rows[k] = log(zero);
  }
  return all_rows;
}
