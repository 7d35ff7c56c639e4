// A table from one family: counts ~ multinomial(the family's bin probabilities).
functions {
  #include families/dispatch.stan
  #include functions/priors.stan
  #include functions/likelihood.stan
}
#include functions/table_data.stan
parameters {
  vector<offset=origin, multiplier=unit>[D] u;  // unconstrained
}
transformed parameters {
  vector[5] theta = constrain(u, priors);  // up to four of the family's, then the share of zeros
}
model {
  if (out_of_range(theta, priors)) reject("A parameter has reached the end of its range.");
  if (use_prior) target += log_prior(u, theta, priors);
  vector[K] log_p = recorded(log_bin_probs(family, lo, hi, theta));
  target += table_log_lik(counts, with_zeros(log_p, hi, theta[5]));
}
