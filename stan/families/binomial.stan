real binomial_log_mass(data real n, real p, real trials) {
  if (n == 0) return trials * log1m(p);
  if (n == trials) return trials * log(p);
  real failures = trials - n;
  return log_beta_kernel(logit(p), n, failures, log_beta_peak(n, failures))
         + log(trials / (n * failures));
}

real binomial_tail(data real n, real p, real trials) {
  if (n >= trials) return positive_infinity();
  return -incomplete_beta_tail(logit(p), n + 1, trials - n, log_beta_peak(n + 1, trials - n));
}

vector binomial_bins(data vector lo, data vector hi, real p, real trials) {
  return count_log_probs(3, lo, hi, p, trials);
}
