// Zero with probability `zero`, otherwise Poisson.
vector zi_poisson_bins(data vector lo, data vector hi, real rate, real zero) {
  return with_extra_zeros(lo, hi, poisson_bins(lo, hi, rate), zero);
}
