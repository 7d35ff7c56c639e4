// A table from one family: counts ~ multinomial(the family's bin probabilities).
functions {
  #include families/dispatch.stan
  #include functions/priors.stan
  #include functions/likelihood.stan

  /**
   * The parameters on their natural scale: up to four of the family's, then the share of zeros.
   *
   * @param u The free parameters, unconstrained
   * @param priors See functions/priors.stan
   */
  vector natural(vector u, data matrix priors) {
    return constrain(u, priors);
  }

  /**
   * Only a mixture has other parameters that give the same distribution.
   *
   * @param u As in natural
   */
  array[] vector relabellings(vector u) {
    return {u};
  }

  /**
   * @param u, priors As in natural
   * @param use_prior 0 for the likelihood alone
   * @param family, lo, hi, counts As in the data block
   */
  real log_posterior(vector u, data matrix priors, int use_prior, int family,
                     data vector lo, data vector hi, data vector counts) {
    vector[5] theta = natural(u, priors);
    if (out_of_range(theta, priors)) return negative_infinity();
    vector[rows(counts)] log_p = recorded(log_bin_probs(family, lo, hi, theta));
    return table_log_lik(counts, with_zeros(log_p, hi, theta[5]))
           + (use_prior ? log_prior(u, theta, priors) : 0);
  }

  #include functions/proposals.stan
  #include functions/modes.stan
}
#include functions/around_modes.stan
