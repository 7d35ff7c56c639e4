// Zero with probability `zero`, otherwise negative binomial.
vector zi_negbin_bins(data vector lo, data vector hi, real mu, real phi, real zero) {
  return with_extra_zeros(lo, hi, negbin_bins(lo, hi, mu, phi), zero);
}
