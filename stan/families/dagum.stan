// P(X <= x) = (1 + (x / b)^-a)^-p.
vector dagum_bins(data vector lo, data vector hi, real a, real b, real p) {
  return burr_log_probs(lo, hi, -a, b, p);
}
