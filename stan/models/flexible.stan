// A table that may depart from its family by a learned amount:
//   q ~ dirichlet(kappa * the family's bin probabilities),  counts ~ multinomial(q).
// The data block is that of parametric.stan; the bins cover all values, and kappa comes last.
functions {
  #include families/dispatch.stan
  #include functions/priors.stan
  #include functions/likelihood.stan
}
data {
  int<lower=1> K;
  vector[K + 1] lo;
  vector[K + 1] hi;
  vector<lower=0>[K] counts;
  int family;
  matrix[5, 6] priors;
  int<lower=1> D;
  vector[D] origin;
  matrix[D, D] scale;
}
transformed data {
  int F = D - (priors[5, 1] != 0);  // the family's own free parameters
  real n = sum(counts);
  real blur_at_origin = blur(constrain(origin, priors)[5], n);
}
parameters {
  vector[D] z;
}
model {
  vector[D] u = origin + scale * z;
  real widen = blur(constrain(u, priors)[5], n) / blur_at_origin;
  u[1:F] = origin[1:F] + widen * (u[1:F] - origin[1:F]);
  target += F * log(widen);

  vector[5] theta = constrain(u, priors);
  target += log_prior(u, theta, priors);
  target += flexible_log_lik(counts, recorded_log_probs(family, lo, hi, theta), theta[5]);
}
