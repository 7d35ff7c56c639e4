// A mixture of M lognormals. Edit it, then run: binstan fit FILE --stan THIS_FILE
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

  real log_mixed(real lo, real hi, vector mu, vector sigma, vector weight) {
    vector[rows(mu)] log_parts = log(weight);
    for (m in 1:rows(mu)) log_parts[m] += log_bin(lo, hi, mu[m], sigma[m]);
    return log_sum_exp(log_parts);
  }
}
data {
  int<lower=1> K;             // bins
  vector[K] lo;               // lower edges; -inf or 0 for an open bottom
  vector[K] hi;               // upper edges; inf for an open top, equal to lo for an exact value
  vector<lower=0>[K] counts;
  real log_center;            // rough mean and sd of the log values, worked out from the table
  real<lower=0> log_spread;
  real lower_limit;           // the range that could be recorded; infinite without truncation
  real upper_limit;
  int<lower=1> G;             // values at which binstan wants the CDF
  vector[G] grid;
  int use_prior;              // 0 under --method mle
}
transformed data {
  int M = 2;
  for (k in 1:K) {
    if (hi[k] <= 0 && counts[k] > 0) reject("Values must be positive; for zeros, eject hurdle.");
  }
}
parameters {
  ordered[M] place;  // of mu, in units of the table's own spread
  vector<lower=0>[M] sigma;
  simplex[M] weight;
}
transformed parameters {
  vector[M] mu = log_center + log_spread * place;
  vector[K] log_p;  // binstan reads this for the fit check and the log likelihood
  for (k in 1:K) log_p[k] = log_mixed(lo[k], hi[k], mu, sigma, weight);
  log_p -= log_mixed(lower_limit, upper_limit, mu, sigma, weight);
  real lprior = normal_lpdf(place | 0, 2) + lognormal_lpdf(sigma | log(log_spread / 2), 0.6)
                + dirichlet_lpdf(weight | rep_vector(2, M));
}
model {
  if (use_prior) target += lprior;
  for (k in 1:K) {
    if (counts[k] > 0) target += counts[k] * log_p[k];  // skip empty bins: 0 * -inf is NaN
  }
}
generated quantities {
  vector[G] cdf;  // from this, binstan works out every quantity and plot
  for (g in 1:G) cdf[g] = exp(log_mixed(negative_infinity(), grid[g], mu, sigma, weight));
}
