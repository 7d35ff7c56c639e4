// P(X > x) = 1 / (1 + (x / scale)^shape).
vector loglogistic_bins(data vector lo, data vector hi, real shape, real scale) {
  return burr_log_probs(lo, hi, shape, scale, 1.0);
}
