// P(X > x) = (1 + (x / b)^a)^-q.
vector singh_maddala_bins(data vector lo, data vector hi, real a, real b, real q) {
  return burr_log_probs(lo, hi, a, b, q);
}
