// A table from a mixture of normals or of lognormals. The components are fitted in any order, since
// a constraint would tear the posterior where two cross, and are reported in the order of their mu.
functions {
  #include functions/intervals.stan
  #include functions/normal_tails.stan
  #include families/normal.stan
  #include families/lognormal.stan
  #include functions/priors.stan
  #include functions/likelihood.stan

  /**
   * The same mixture with its components in every order, that of their mu first.
   *
   * @param u Each mu, each sigma unconstrained, the log odds of the later weights against the
   *   first, and with a hurdle the log odds of a zero
   */
  array[] vector relabellings(vector u) {
    int M = (rows(u) + 1) %/% 3;
    int orders = M == 4 ? 24 : M == 3 ? 6 : 2;
    vector[M] log_odds = append_row(0, u[2 * M + 1:3 * M - 1]);
    array[orders] vector[rows(u)] same = rep_array(u, orders);
    for (i in 1:orders) {
      array[M] int order = sort_indices_asc(u[:M]);
      int code = i - 1;  // its digits, in bases M down to 2, say which components swap
      for (m in 1:M - 1) {
        int other = m + code % (M - m + 1);
        order[{m, other}] = order[{other, m}];
        code = code %/% (M - m + 1);
      }
      same[i, :M] = u[order];
      same[i, M + 1:2 * M] = u[M + 1:2 * M][order];
      same[i, 2 * M + 1:3 * M - 1] = log_odds[order[2:]] - log_odds[order[1]];
    }
    return same;
  }

  /**
   * The parameters on their natural scale: every mu, every sigma, every weight, the share of zeros.
   *
   * @param u As in relabellings
   * @param priors The rows of each mu, of each sigma and of the zeros; see functions/priors.stan
   */
  vector natural(vector u, data matrix priors) {
    int M = (rows(u) + 1) %/% 3;
    vector[M] sigma;
    for (m in 1:M) sigma[m] = bounded(u[M + m], priors[2, 5], priors[2, 6]);
    vector[M] weight = softmax(append_row(0, u[2 * M + 1:3 * M - 1]));
    return append_row(append_row(u[:M], sigma),
                      append_row(weight, constrain(tail(u, 1), priors[3:3])));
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
    real lp = log_prior(tail(u, 1), tail(theta, 1), priors[3:3]) + lgamma(M + 1);  // M! orders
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
