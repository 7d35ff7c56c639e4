// A table from a mixture of normals or of lognormals, ordered by their mu.
functions {
  #include functions/intervals.stan
  #include functions/normal_tails.stan
  #include families/normal.stan
  #include families/lognormal.stan
  #include functions/priors.stan
  #include functions/likelihood.stan

  /**
   * The parameters on their natural scale: every mu, every sigma, every weight, the share of zeros.
   *
   * @param u The first mu, the logs of the gaps to the others, each sigma unconstrained, the log
   *   odds of the later weights against the first, and with a hurdle the log odds of a zero
   * @param priors The rows of each mu, of each sigma and of the zeros; see functions/priors.stan
   */
  vector natural(vector u, data matrix priors) {
    int M = (rows(u) + 1) %/% 3;
    vector[M] sigma;
    for (m in 1:M) sigma[m] = bounded(u[M + m], priors[2, 5], priors[2, 6]);
    return append_row(
      append_row(cumulative_sum(append_row(u[1], exp(u[2:M]))), sigma),
      append_row(softmax(append_row(0, u[2 * M + 1:3 * M - 1])), constrain(tail(u, 1), priors[3:3])));
  }

  /**
   * @param u, priors As in natural
   * @param use_prior 0 for the likelihood alone
   * @param family, lo, hi, counts As in the data block
   */
  real log_posterior(vector u, data matrix priors, int use_prior, int family,
                     data vector lo, data vector hi, data vector counts) {
    int M = (rows(u) + 1) %/% 3;
    vector[3 * M + 1] theta = natural(u, priors);
    if (!(max(abs(theta)) < 1e150 && min(theta[M + 1:3 * M]) > 0)) return negative_infinity();
    matrix[rows(lo), M] log_parts;
    real lp = log_prior(tail(u, 1), tail(theta, 1), priors[3:3]) + sum(u[2:M]) + lgamma(M + 1);
    for (m in 1:M) {
      real mu = theta[m];
      real sigma = theta[M + m];
      log_parts[:, m] = log(theta[2 * M + m])
        + (family == 1 ? normal_bins(lo, hi, mu, sigma) : lognormal_bins(lo, hi, mu, sigma));
      lp += prior_log_density(mu, priors[1]) + log_prior([u[M + m]]', [sigma]', priors[2:2]);
    }
    lp += lgamma(2 * M) + 2 * sum(log(theta[2 * M + 1:3 * M]));  // dirichlet(2), with its Jacobian
    vector[rows(lo)] log_p;
    for (k in 1:rows(lo)) log_p[k] = log_sum_exp(log_parts[k]);
    return table_log_lik(counts, with_zeros(recorded(log_p), hi, theta[3 * M + 1]))
           + (use_prior ? lp : 0);
  }

  #include functions/proposals.stan
  #include functions/modes.stan
}
#include functions/around_modes.stan
