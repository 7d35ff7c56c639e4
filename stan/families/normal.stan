real normal_tail(data real x, real mu, real sigma) {
  return is_inf(x) ? x : standard_normal_tail((x - mu) / sigma);
}

vector normal_bins(data vector lo, data vector hi, real mu, real sigma) {
  vector[rows(lo)] log_p;
  real right;
  for (k in 1:rows(lo)) {
    real left = continues_previous_bin(lo, hi, k) ? right : normal_tail(lo[k], mu, sigma);
    right = lo[k] == hi[k] ? left : normal_tail(hi[k], mu, sigma);
    if (lo[k] == hi[k]) log_p[k] = standard_normal_log_density((lo[k] - mu) / sigma) - log(sigma);
    else if (tails_nearly_cancel(left, right, 0.05)) {
      log_p[k] = narrow_normal_bin((lo[k] - mu) / sigma, (hi[k] - lo[k]) / sigma);
    } else log_p[k] = log_between_tails(left, right);
  }
  return log_p;
}
