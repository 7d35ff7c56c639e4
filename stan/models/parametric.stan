// A table from one family: counts ~ multinomial(the family's bin probabilities).
functions {
  #include families/dispatch.stan
  #include functions/priors.stan
  #include functions/likelihood.stan
}
data {
  int<lower=1> K;               // bins
  vector[K + 1] lo;             // their bounds, then the range that could be recorded
  vector[K + 1] hi;
  vector<lower=0>[K] counts;
  int family;                   // see families/dispatch.stan
  matrix[5, 6] priors;          // see functions/priors.stan
  int<lower=0, upper=1> use_prior;
  int<lower=1> D;               // free parameters
  vector[D] origin;             // the posterior's rough mode and scale, so that z is
  matrix[D, D] scale;           // near a standard normal for any units and any counts
}
parameters {
  vector[D] z;
}
model {
  vector[D] u = origin + scale * z;
  vector[5] theta = constrain(u, priors);
  if (use_prior) target += log_prior(u, theta, priors);
  target += table_log_lik(counts, recorded_log_probs(family, lo, hi, theta));
}
