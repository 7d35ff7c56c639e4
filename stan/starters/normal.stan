// A normal fitted to a frequency table. Edit it, then run: binstan fit FILE --stan THIS_FILE
functions {
  // log P(Z <= z). erfc has an exact gradient but underflows far out, where std_normal_lcdf holds.
  real log_below(real z) {
    return z > -30 ? log(erfc(-z / sqrt2()) / 2) : std_normal_lcdf(z);
  }

  // log P(lo < X <= hi), or the log density of an exact value.
  real log_bin(real lo, real hi, real mu, real sigma) {
    if (lo == hi) return normal_lpdf(lo | mu, sigma);
    if (is_inf(lo)) return is_inf(hi) ? 0 : log_below((hi - mu) / sigma);
    if (is_inf(hi)) return log_below((mu - lo) / sigma);
    real a = (lo - mu) / sigma;
    real b = (hi - mu) / sigma;
    // Above the mean both CDFs round towards one, so use the bin's mirror image instead.
    if (a > 0) return log_diff_exp(log_below(-a), log_below(-b));
    return log_diff_exp(log_below(b), log_below(a));
  }
}
data {
  int<lower=1> K;             // bins
  vector[K] lo;               // lower edges; -inf for an open bottom
  vector[K] hi;               // upper edges; inf for an open top, equal to lo for an exact value
  vector<lower=0>[K] counts;
  real center;                // rough mean and sd of the values, worked out from the table
  real<lower=0> spread;
  real lower_limit;           // the range that could be recorded; infinite without truncation
  real upper_limit;
  int<lower=1> G;             // values at which binstan wants the CDF
  vector[G] grid;
  int use_prior;              // 0 under --method mle
}
parameters {
  // Both start near the data in any units.
  real<offset=center, multiplier=spread> mu;
  real<lower=0> relative_sigma;
}
transformed parameters {
  real sigma = spread * relative_sigma;  // linear, so a prior on sigma needs no Jacobian
  vector[K] log_p;  // binstan reads this for the fit check and the log likelihood
  for (k in 1:K) log_p[k] = log_bin(lo[k], hi[k], mu, sigma);
  log_p -= log_bin(lower_limit, upper_limit, mu, sigma);
  real lprior = normal_lpdf(mu | center, 10 * spread) + lognormal_lpdf(sigma | log(spread), 2);
}
model {
  if (use_prior) target += lprior;
  for (k in 1:K) {
    if (counts[k] > 0) target += counts[k] * log_p[k];  // skip empty bins: 0 * -inf is NaN
  }
}
generated quantities {
  vector[G] cdf;  // from this, binstan works out every quantity and plot
  for (g in 1:G) cdf[g] = normal_cdf(grid[g] | mu, sigma);
}
