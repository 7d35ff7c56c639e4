// A lognormal whose log median follows covariates. Edit it, then run:
// binstan fit FILE --formula '~ age + sex' --stan THIS_FILE
functions {
  #include regression/lognormal_bin.stan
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
