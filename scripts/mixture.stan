// A mixture of two lognormals: `binstan eject lognormal`, edited from `parameters` on.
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
  real log_center;            // rough mean and sd of the log values, worked out from the table
  real<lower=0> log_spread;
  int use_prior;              // 0 under --method mle
}
parameters {
  ordered[2] place;  // of each part, in units of log_spread; the order tells the parts apart
  vector<lower=0>[2] sigma;
  real<lower=0, upper=1> weight;  // of the lower part
}
transformed parameters {
  vector[2] mu = log_center + log_spread * place;
  vector[K] log_p;  // binstan reads this for the fit check and the log likelihood
  for (k in 1:K) {
    log_p[k] = log_mix(weight, log_bin(lo[k], hi[k], mu[1], sigma[1]),
                       log_bin(lo[k], hi[k], mu[2], sigma[2]));
  }
}
model {
  if (use_prior) {
    // Firmer than the starter's: a part that may be empty, or a spike, makes many modes.
    place ~ normal([-1, 1], 0.5);
    sigma ~ lognormal(log(log_spread / 2), 0.5);
    weight ~ beta(4, 4);
  }
  for (k in 1:K) {
    if (counts[k] > 0) target += counts[k] * log_p[k];  // skip empty bins: 0 * -inf is NaN
  }
}
generated quantities {
  real mean = [weight, 1 - weight] * exp(mu + square(sigma) / 2);
}
