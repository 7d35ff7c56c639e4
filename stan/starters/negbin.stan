// A negative binomial fitted to a frequency table, with the variance mu + mu^2 / phi.
// Edit it, then run: binstan fit FILE --stan THIS_FILE
functions {
  // log P(first <= X <= last). A short bin is a sum, which is quick and holds in far tails.
  real log_bin(int first, int last, real mu, real phi) {
    if (last < 0) return first <= 0 ? 0 : neg_binomial_2_lccdf(first - 1 | mu, phi);
    if (last - first < 50) {
      vector[last - first + 1] log_mass;
      for (n in first:last) log_mass[n - first + 1] = neg_binomial_2_lpmf(n | mu, phi);
      return log_sum_exp(log_mass);
    }
    if (first <= 0) return neg_binomial_2_lcdf(last | mu, phi);
    return log_diff_exp(neg_binomial_2_lccdf(first - 1 | mu, phi),
                        neg_binomial_2_lccdf(last | mu, phi));
  }
}
data {
  int<lower=1> K;             // bins
  array[K] int first;         // the smallest value of each bin
  array[K] int last;          // the largest, or -1 for an open top
  vector<lower=0>[K] counts;
  real center;                // rough mean of the values, worked out from the table
  real lower_limit;           // the range that could be recorded; 0 to inf without truncation
  real upper_limit;
  int<lower=1> G;             // values at which binstan wants the CDF
  vector[G] grid;
  int use_prior;              // 0 under --method mle
}
parameters {
  real<lower=0> mu;
  real<lower=0> phi;
}
transformed parameters {
  vector[K] log_p;  // binstan reads this for the fit check and the log likelihood
  for (k in 1:K) log_p[k] = log_bin(first[k], last[k], mu, phi);
  log_p -= log_bin(to_int(lower_limit), is_inf(upper_limit) ? -1 : to_int(upper_limit), mu, phi);
  real lprior = lognormal_lpdf(mu | log(center), 3) + lognormal_lpdf(phi | 1, 2);
}
model {
  if (use_prior) target += lprior;
  for (k in 1:K) {
    if (counts[k] > 0) target += counts[k] * log_p[k];  // skip empty bins: 0 * -inf is NaN
  }
}
generated quantities {
  vector[G] cdf;  // from this, binstan works out every quantity and plot
  for (g in 1:G) cdf[g] = neg_binomial_2_cdf(to_int(grid[g]) | mu, phi);
}
