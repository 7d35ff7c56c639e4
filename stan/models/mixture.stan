// A table from a mixture of normals or of lognormals. The components are fitted in any order, since
// a constraint would tear the posterior where two cross, and are reported in the order of their mu.
//
// u holds each mu, each sigma unconstrained, the log odds of the later weights against the first,
// and with a hurdle the log odds of a zero. priors has the rows of mu, of sigma and of the zeros.
functions {
  #include functions/intervals.stan
  #include functions/normal_tails.stan
  #include families/normal.stan
  #include families/lognormal.stan
  #include functions/priors.stan
  #include functions/likelihood.stan
}
#include functions/table_data.stan
transformed data {
  int M = (D + 1) %/% 3;  // components
}
parameters {
  vector<offset=origin, multiplier=unit>[D] u;  // unconstrained
}
transformed parameters {
  vector[M] mu, sigma, weight;
  mu = head(u, M);
  for (m in 1:M) sigma[m] = bounded(u[M + m], priors[2, 5], priors[2, 6]);
  weight = softmax(append_row(0, segment(u, 2 * M + 1, M - 1)));
  vector[1] zero = constrain(tail(u, 1), priors[3:3]);
}
model {
  if (use_prior) {
    for (m in 1:M) {
      target += prior_log_density(mu[m], priors[1]) + log_prior([u[M + m]]', [sigma[m]]', priors[2:2]);
    }
    target += lgamma(2 * M) + 2 * sum(log(weight));  // dirichlet(2), with its Jacobian
    target += log_prior(tail(u, 1), zero, priors[3:3]);
  }
  matrix[K + 1, M] log_parts;
  for (m in 1:M) {
    log_parts[:, m] = log(weight[m]) + (family == 1 ? normal_bins(lo, hi, mu[m], sigma[m])
                                                    : lognormal_bins(lo, hi, mu[m], sigma[m]));
  }
  vector[K + 1] log_p;
  for (k in 1:K + 1) log_p[k] = log_sum_exp(log_parts[k]);
  target += table_log_lik(counts, with_zeros(recorded(log_p), hi, zero[1]));
}
generated quantities {
  array[M] int order = sort_indices_asc(mu);
  vector[3 * M + 1] theta
    = append_row(append_row(mu[order], sigma[order]), append_row(weight[order], zero));
}
