// The data that a family and a mixture share.
data {
  int<lower=1> K;               // bins
  vector[K + 1] lo;             // their bounds, then the range that could be recorded
  vector[K + 1] hi;
  vector<lower=0>[K] counts;
  int family;                   // see families/dispatch.stan
  int<lower=1> P;
  matrix[P, 6] priors;          // see functions/priors.stan
  int<lower=0, upper=1> use_prior;
  int<lower=1> D;               // free parameters
  vector[D] origin, unit;       // their rough place and scale, so that any units and counts will do
}
