// Interval arithmetic in log space.
//
// The "signed tail" of an edge is log P(X <= edge) in the lower part of a distribution and
// -log P(X > edge) in the upper part. One number thus holds whichever tail can be computed without
// cancellation, and its sign says which. It is -inf before the support and inf after it.

/** A log probability as a signed tail, which must stay negative even if rounding reaches zero. */
real as_lower_tail(real log_probability) {
  return log_probability >= 0 ? -1e-300 : log_probability;
}

/** Log probability between two edges, from their signed tails. */
real log_between_tails(real left, real right) {
  if (left == positive_infinity() || right == negative_infinity()) return negative_infinity();
  if (left == negative_infinity()) {
    if (right == positive_infinity()) return 0;
    return right < 0 ? right : log1m_exp(-right);
  }
  if (right == positive_infinity()) return left > 0 ? -left : log1m_exp(left);
  if (right < 0) return log_diff_exp(right, left);
  if (left > 0) return log_diff_exp(-left, -right);
  return log1m(exp(left) + exp(-right));
}

/** Whether the bin holds so little of its tail (about `share` or less) that digits would cancel. */
int tails_nearly_cancel(real left, real right, data real share) {
  if (is_inf(left) || is_inf(right)) return 0;
  if (right < 0 || left > 0) return right - left < share;
  return exp(left) + exp(-right) > 1 - share / 2;
}

/** Whether bin k starts where bin k - 1 ended, so that the edge need not be evaluated again. */
int continues_previous_bin(data vector lo, data vector hi, int k) {
  return k > 1 && lo[k] == hi[k - 1];
}

/** Whether a bin or an exact value lies wholly outside a support that begins at `start`. */
int misses_support(data real lo, data real hi, real start) {
  return hi < start || (hi == start && lo < hi) || lo == positive_infinity();
}

/** log(hi / lo), accurate however narrow the bin. */
real log_edge_ratio(data real lo, data real hi) {
  return log1p((hi - lo) / lo);
}

/** Log density at zero where the CDF starts as exp(log_factor) * x^power. */
real log_density_at_zero(real power, real log_factor) {
  if (power == 1) return log_factor;
  return power > 1 ? negative_infinity() : positive_infinity();
}

/** log(1 - exp(-exp(log_hazard))), which holds where the hazard would underflow or overflow. */
real log_failure_probability(real log_hazard) {
  if (log_hazard < -40) return log_hazard;
  if (log_hazard > 7) return 0;
  return log1m_exp(-exp(log_hazard));
}
