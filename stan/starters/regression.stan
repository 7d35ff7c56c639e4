// A lognormal whose log median follows covariates. Edit it, then run:
// binstan fit FILE --formula '~ age + sex' --stan THIS_FILE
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
  int<lower=1> K;             // cells: rows with the same covariates and bin
  vector[K] lo;               // lower edges; -inf or 0 for an open bottom
  vector[K] hi;               // upper edges; inf for an open top, equal to lo for an exact value
  vector<lower=0>[K] counts;
  real log_center;            // rough mean of the log values, worked out from the table
  real lower_limit;           // the range that could be recorded; infinite without truncation
  real upper_limit;
  int<lower=1> P;             // the formula's design matrix and offsets
  matrix[K, P] X;
  vector[K] offsets;
  int use_prior;              // 0 under --method mle
}
transformed data {
  // Coefficients in these coordinates are uncorrelated, whatever the covariates' units.
  vector[K] root_share = sqrt(counts / sum(counts));
  matrix[P, P] R = qr_thin_R(diag_pre_multiply(root_share, X));
  vector[P] level = qr_thin_Q(diag_pre_multiply(root_share, X))'
                    * (root_share .* (log_center - offsets));
}
parameters {
  vector[P] theta;
  real<lower=0> sigma;
}
transformed parameters {
  vector[P] b = R \ (level + theta);  // binstan names a vector b by the formula's terms
  vector[K] log_p;
  {
    vector[K] mu = offsets + X * b;
    for (k in 1:K) {
      log_p[k] = log_bin(lo[k], hi[k], mu[k], sigma)
                 - log_bin(lower_limit, upper_limit, mu[k], sigma);
    }
  }
  real lprior = normal_lpdf(theta | 0, 5) + lognormal_lpdf(sigma | 0, 2);
}
model {
  if (use_prior) target += lprior;
  for (k in 1:K) {
    if (counts[k] > 0) target += counts[k] * log_p[k];  // skip empty bins: 0 * -inf is NaN
  }
}
