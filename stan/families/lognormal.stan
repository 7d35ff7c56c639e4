real lognormal_tail(data real x, real mu, real sigma) {
  if (x <= 0) return negative_infinity();
  if (is_inf(x)) return x;
  real z = (log(x) - mu) / sigma;
  if (!(abs(z) < 25)) return standard_normal_tail(z);  // where Stan's own would underflow
  return z < 0 ? lognormal_lcdf(x | mu, sigma) : -lognormal_lccdf(x | mu, sigma);
}

vector lognormal_bins(data vector lo, data vector hi, real mu, real sigma) {
  vector[rows(lo)] log_p;
  real right;
  for (k in 1:rows(lo)) {
    real left = continues_previous_bin(lo, hi, k) ? right : lognormal_tail(lo[k], mu, sigma);
    right = lo[k] == hi[k] ? left : lognormal_tail(hi[k], mu, sigma);
    if (lo[k] == hi[k] && lo[k] > 0) {
      log_p[k] = standard_normal_log_density((log(lo[k]) - mu) / sigma) - log(sigma * lo[k]);
    } else if (tails_nearly_cancel(left, right, 0.05)) {
      log_p[k] = narrow_normal_bin((log(lo[k]) - mu) / sigma, log_edge_ratio(lo[k], hi[k]) / sigma);
    } else log_p[k] = log_between_tails(left, right);
  }
  return log_p;
}
