// log P(X <= x) and log P(X > x). Stan's lognormal functions underflow far out; the standard
// normal's holds there.
real log_below(real x, real mu, real sigma) {
  real z = (log(x) - mu) / sigma;
  return z > -30 ? lognormal_lcdf(x | mu, sigma) : std_normal_lcdf(z);
}
real log_above(real x, real mu, real sigma) {
  real z = (log(x) - mu) / sigma;
  return z < 30 ? lognormal_lccdf(x | mu, sigma) : std_normal_lcdf(-z);
}

// log P(lo < X <= hi), or the log density of an exact value.
real log_bin(real lo, real hi, real mu, real sigma) {
  if (hi <= 0) return negative_infinity();
  if (lo == hi) return lognormal_lpdf(lo | mu, sigma);
  if (lo <= 0) return is_inf(hi) ? 0 : log_below(hi, mu, sigma);
  if (is_inf(hi)) return log_above(lo, mu, sigma);
  // Above the median both CDFs round towards one, so subtract the upper tails instead.
  if (log(lo) > mu) return log_diff_exp(log_above(lo, mu, sigma), log_above(hi, mu, sigma));
  return log_diff_exp(log_below(hi, mu, sigma), log_below(lo, mu, sigma));
}
