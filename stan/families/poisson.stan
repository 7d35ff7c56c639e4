real poisson_log_mass(data real n, real rate) {
  return n == 0 ? -rate : log_gamma_kernel(rate, n, log_gamma_peak(n)) - log(n);
}

real poisson_tail(data real n, real rate) {
  // Stan's own functions where they cannot underflow, changing sides where the general form does.
  if (n < 100 && rate > 0.1 && rate < 100) {
    if (rate - (n + 1) < 1.5) return -poisson_lccdf(to_int(n) | rate);
    return poisson_lcdf(to_int(n) | rate);
  }
  return -incomplete_gamma_tail(rate, n + 1, log_gamma_peak(n + 1));
}

vector poisson_bins(data vector lo, data vector hi, real rate) {
  return count_log_probs(1, lo, hi, rate, rate);
}
