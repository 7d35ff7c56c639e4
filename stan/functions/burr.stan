// The Burr distributions, with u = log(1 + (x / b)^a) and one tail equal to exp(-q u):
// the survival function for a > 0 (type XII), the CDF for a < 0 (type III).

/** u at an edge, with its limits at zero and infinity. */
real burr_depth(data real x, real a, real b) {
  if (x <= 0) return a > 0 ? 0 : positive_infinity();
  if (is_inf(x)) return a > 0 ? positive_infinity() : 0;
  return log1p_exp(a * log(x / b));
}

real burr_log_density(data real x, real a, real b, real q) {
  if (x == 0) return log_density_at_zero(a > 0 ? a : -a * q, log(abs(a) * q / b));
  real t = a * log(x / b);
  return log(abs(a) * q / x) - log1p_exp(-t) - q * log1p_exp(t);
}

/** log(1 - exp(-q * (rise of u over the bin))), where subtracting would cancel or underflow. */
real burr_log_small_step(data real lo, data real hi, real a, real b, real q, real near) {
  // The rise is log1p(exp(s)).
  real s = a * log((a > 0 ? hi : lo) / b) - near;
  if (lo > 0 && !is_inf(hi)) s += log1m_exp(-abs(a) * log_edge_ratio(lo, hi));
  return s < -40 ? log_failure_probability(log(q) + s) : log1m_exp(-q * log1p_exp(s));
}

vector burr_log_probs(data vector lo, data vector hi, real a, real b, real q) {
  vector[rows(lo)] log_p;
  real minus_q = -q;
  real right;
  for (k in 1:rows(lo)) {
    real left = continues_previous_bin(lo, hi, k) ? right : burr_depth(lo[k], a, b);
    right = burr_depth(hi[k], a, b);
    real near = a > 0 ? left : right;
    real far = a > 0 ? right : left;
    if (misses_support(lo[k], hi[k], 0)) log_p[k] = negative_infinity();
    else if (lo[k] == hi[k]) log_p[k] = burr_log_density(lo[k], a, b, q);
    else if (is_inf(far)) log_p[k] = minus_q * near;
    else if (far > 1e-100 && near < 0.95 * far) {
      log_p[k] = minus_q * near + log1m_exp(minus_q * (far - near));
    } else log_p[k] = minus_q * near + burr_log_small_step(lo[k], hi[k], a, b, q, near);
  }
  return log_p;
}
