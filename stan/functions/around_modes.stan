// The blocks of a program that defines natural, relabellings and log_posterior. It works in
// coordinates z in which the posterior is near a standard normal, for any units and any counts.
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
  int<lower=1> S;               // places from which to look for modes
  array[S] vector[D] starts;
  vector[D] unit;               // a large step in each parameter
  int<lower=0> effort;          // see functions/proposals.stan
}
transformed data {
  array[S] vector[D] centre;    // the likeliest mode comes first
  array[S] matrix[D, D] scale;
  vector[S] chance;
  int tries;
  (centre, scale, chance, tries) = approximate_rng(starts, unit, effort, priors, family, lo, hi, counts);
  tuple(array[S] vector[D], array[S] matrix[D, D], vector[S]) modes
    = standardised(centre, scale, chance);
}
parameters {
  vector[effort ? 0 : D] z;
}
model {
  if (!effort) {
    target += log_posterior(centre[1] + scale[1] * z, priors, use_prior, family, lo, hi, counts);
  }
}
generated quantities {
  vector[rows(natural(centre[1], priors))] theta;
  real log_weight = negative_infinity();
  vector[S > 1 ? S : 0] mode_excess;  // averages to zero if the draws visit each mode as they should
  {
    vector[D] u = effort ? centre[1] : centre[1] + scale[1] * z;
    for (i in 1:(effort ? tries : 0)) {
      vector[D] tried = proposal_rng(centre, scale, chance);
      real log_ratio = log_posterior(tried, priors, 1, family, lo, hi, counts)
                       - log_sum_exp(proposal_log_densities(relabellings(tried), modes));
      int keep;
      (log_weight, keep) = weigh_rng(log_weight, log_ratio - log(tries));
      if (keep) u = tried;
    }
    theta = natural(relabellings(u)[1], priors);
    if (S > 1) mode_excess = mode_shares(proposal_log_densities(relabellings(u), modes)) - chance;
  }
}
