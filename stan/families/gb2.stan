// The generalised beta of the second kind: inv_logit(a * log(X / b)) is beta(p, q).
real gb2_tail(data real x, real a, real b, real p, real q, real peak) {
  if (x <= 0) return negative_infinity();
  return is_inf(x) ? x : incomplete_beta_tail(a * log(x / b), p, q, peak);
}

real gb2_log_density(data real x, real a, real b, real p, real q, real peak) {
  if (x == 0) return log_density_at_zero(a * p, log(a / b) - lbeta(p, q));
  return log_beta_kernel(a * log(x / b), p, q, peak) + log(a / x);
}

vector gb2_bins(data vector lo, data vector hi, real a, real b, real p, real q) {
  vector[rows(lo)] log_p;
  real peak = log_beta_peak(p, q);
  real right;
  int right_of = 0;  // the bin whose upper edge `right` belongs to
  for (k in 1:rows(lo)) {
    if (lo[k] == hi[k] && lo[k] >= 0) {
      log_p[k] = gb2_log_density(lo[k], a, b, p, q, peak);
      continue;
    }
    if (lo[k] > 0 && !is_inf(hi[k])) {
      real t = a * log(sqrt(lo[k] * hi[k]) / b);
      real half_width = a * (log_edge_ratio(lo[k], hi[k]) / 2);
      real x = inv_logit(t);
      if (suits_quadrature(half_width, p - (p + q) * x, (p + q) * x * (1 - x))) {
        log_p[k] = t < 0 ? beta_quadrature(t, half_width, p, q, peak)
                         : beta_quadrature(-t, half_width, q, p, peak);
        continue;
      }
    }
    int shares_edge = right_of > 0 && lo[k] == hi[right_of];
    real left = shares_edge ? right : gb2_tail(lo[k], a, b, p, q, peak);
    right = gb2_tail(hi[k], a, b, p, q, peak);
    right_of = k;
    log_p[k] = log_between_tails(left, right);
  }
  return log_p;
}
