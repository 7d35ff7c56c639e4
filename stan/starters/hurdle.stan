// A share of exact zeros, and a lognormal for the rest.
// Edit it, then run: binstan fit FILE --stan THIS_FILE
functions {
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
}
data {
  int<lower=1> K;             // bins
  vector[K] lo;               // lower edges; -inf or 0 for an open bottom
  vector[K] hi;               // upper edges; inf for an open top, equal to lo for an exact value
  vector<lower=0>[K] counts;
  real log_center;            // rough mean and sd of the positive logs, worked out from the table
  real<lower=0> log_spread;
  real upper_limit;           // the most that could be recorded; inf without truncation
  int<lower=1> G;             // values at which binstan wants the CDF
  vector[G] grid;
  int use_prior;              // 0 under --method mle
}
parameters {
  real<offset=log_center, multiplier=log_spread> mu;  // starts near the data in any units
  real<lower=0> sigma;
  real<lower=0, upper=1> zero;
}
transformed parameters {
  vector[K] log_p;  // binstan reads this for the fit check and the log likelihood
  for (k in 1:K) {
    log_p[k] = hi[k] == 0 ? log(zero) : log1m(zero) + log_bin(lo[k], hi[k], mu, sigma);
  }
  if (!is_inf(upper_limit)) log_p -= log(zero + (1 - zero) * lognormal_cdf(upper_limit | mu, sigma));
  real lprior = normal_lpdf(mu | log_center, 5) + lognormal_lpdf(sigma | 0, 2);
}
model {
  if (use_prior) target += lprior;
  for (k in 1:K) {
    if (counts[k] > 0) target += counts[k] * log_p[k];  // skip empty bins: 0 * -inf is NaN
  }
}
generated quantities {
  vector[G] cdf;  // from this, binstan works out every quantity and plot
  for (g in 1:G) {
    real positive = grid[g] > 0 ? exp(log_below(grid[g], mu, sigma)) : 0;
    cdf[g] = grid[g] < 0 ? 0 : zero + (1 - zero) * positive;
  }
}
