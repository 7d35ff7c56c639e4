// A Poisson fitted to a frequency table. Edit it, then run: binstan fit FILE --stan THIS_FILE
functions {
  // The log of P(n) + P(n + step) + ..., for tails so far out that Stan's CDFs would underflow.
  real log_far_tail(int n, int step, real rate) {
    real term = 1;
    real total = 1;
    for (i in 1:100000) {
      term *= step > 0 ? rate / (n + i) : (n - i + 1) / rate;
      total += term;
      if (term < 1e-17) break;
    }
    return poisson_lpmf(n | rate) + log(total);
  }
  real log_at_most(int n, real rate) {
    if (n < rate && poisson_lpmf(n | rate) < -500) return log_far_tail(n, -1, rate);
    return poisson_lcdf(n | rate);
  }
  real log_at_least(int n, real rate) {
    if (n > rate && poisson_lpmf(n | rate) < -500) return log_far_tail(n, 1, rate);
    return poisson_lccdf(n - 1 | rate);
  }

  // log P(first <= X <= last).
  real log_bin(int first, int last, real rate) {
    if (first <= 0) return last < 0 ? 0 : log_at_most(last, rate);
    if (last < 0) return log_at_least(first, rate);
    if (first == last) return poisson_lpmf(first | rate);
    // Above the mean both CDFs round towards one, so subtract the upper tails instead.
    if (first > rate) return log_diff_exp(log_at_least(first, rate), log_at_least(last + 1, rate));
    return log_diff_exp(log_at_most(last, rate), log_at_most(first - 1, rate));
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
  real<lower=0> rate;
}
transformed parameters {
  vector[K] log_p;  // binstan reads this for the fit check and the log likelihood
  for (k in 1:K) log_p[k] = log_bin(first[k], last[k], rate);
  log_p -= log_bin(to_int(lower_limit), is_inf(upper_limit) ? -1 : to_int(upper_limit), rate);
  real lprior = lognormal_lpdf(rate | log(center), 3);
}
model {
  if (use_prior) target += lprior;
  for (k in 1:K) {
    if (counts[k] > 0) target += counts[k] * log_p[k];  // skip empty bins: 0 * -inf is NaN
  }
}
generated quantities {
  vector[G] cdf;  // from this, binstan works out every quantity and plot
  for (g in 1:G) cdf[g] = poisson_cdf(to_int(grid[g]) | rate);
}
