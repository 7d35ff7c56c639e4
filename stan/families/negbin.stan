// Mean mu and variance mu + mu^2 / phi, as Stan's neg_binomial_2.
real negbin_log_mass(data real n, real mu, real phi) {
  if (n == 0) return -phi * log1p(mu / phi);
  return log_beta_kernel(log(mu / phi), n, phi, log_beta_peak(n, phi)) - log(n);
}

real negbin_tail(data real n, real mu, real phi) {
  return -incomplete_beta_tail(log(mu / phi), n + 1, phi, log_beta_peak(n + 1, phi));
}

vector negbin_bins(data vector lo, data vector hi, real mu, real phi) {
  return count_log_probs(2, lo, hi, mu, phi);
}
