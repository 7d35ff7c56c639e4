real gamma_tail(data real x, real shape, real rate, real peak) {
  if (x <= 0) return negative_infinity();
  return is_inf(x) ? x : incomplete_gamma_tail(rate * x, shape, peak);
}

real gamma_log_density(data real x, real shape, real rate, real peak) {
  if (x == 0) return log_density_at_zero(shape, log(rate));
  return log_gamma_kernel(rate * x, shape, peak) - log(x);
}

vector gamma_bins(data vector lo, data vector hi, real shape, real rate) {
  vector[rows(lo)] log_p;
  real peak = log_gamma_peak(shape);
  real right;
  int right_of = 0;  // the bin whose upper edge `right` belongs to
  for (k in 1:rows(lo)) {
    if (lo[k] == hi[k] && lo[k] >= 0) {
      log_p[k] = gamma_log_density(lo[k], shape, rate, peak);
      continue;
    }
    if (lo[k] > 0 && hi[k] < 2 * lo[k]) {
      real middle = rate * sqrt(lo[k] * hi[k]);
      if (suits_quadrature(log_edge_ratio(lo[k], hi[k]) / 2, shape - middle, middle)) {
        log_p[k] = gamma_quadrature(middle, log_edge_ratio(lo[k], hi[k]) / 2, shape, peak);
        continue;
      }
    }
    int shares_edge = right_of > 0 && lo[k] == hi[right_of];
    real left = shares_edge ? right : gamma_tail(lo[k], shape, rate, peak);
    right = gamma_tail(hi[k], shape, rate, peak);
    right_of = k;
    log_p[k] = log_between_tails(left, right);
  }
  return log_p;
}
