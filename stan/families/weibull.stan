// P(X > x) = exp(-H), with the cumulative hazard H = (x / scale)^shape.
real weibull_hazard(data real x, real shape, real scale) {
  if (x <= 0) return 0;
  if (is_inf(x)) return x;
  real t = shape * log(x / scale);
  return t > 690 ? positive_infinity() : exp(t);  // a constant, so that gradients stay finite
}

real weibull_log_density(data real x, real shape, real scale, real hazard) {
  if (x == 0) return log_density_at_zero(shape, -log(scale));
  return log(shape / x) + shape * log(x / scale) - hazard;
}

vector weibull_bins(data vector lo, data vector hi, real shape, real scale) {
  vector[rows(lo)] log_p;
  real right;
  for (k in 1:rows(lo)) {
    real left = continues_previous_bin(lo, hi, k) ? right : weibull_hazard(lo[k], shape, scale);
    right = weibull_hazard(hi[k], shape, scale);
    if (misses_support(lo[k], hi[k], 0) || is_inf(left)) log_p[k] = negative_infinity();
    else if (lo[k] == hi[k]) log_p[k] = weibull_log_density(lo[k], shape, scale, left);
    else if (is_inf(right)) log_p[k] = -left;
    else if (right > 1e-100 && left < 0.95 * right) log_p[k] = log1m_exp(left - right) - left;
    else {
      // The difference of hazards would cancel or underflow, so take its logarithm directly.
      real log_rise = shape * log(hi[k] / scale);
      if (lo[k] > 0) log_rise += log1m_exp(-shape * log_edge_ratio(lo[k], hi[k]));
      log_p[k] = log_failure_probability(log_rise) - left;
    }
  }
  return log_p;
}
