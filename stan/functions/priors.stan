// Priors arrive as data, one row a parameter:
//   kind, three arguments, lower bound, upper bound.
// Kind 0 holds the parameter constant at its first argument.

/**
 * @param x A parameter, on its natural scale
 * @param prior Its row
 */
real prior_log_density(real x, data row_vector prior) {
  if (prior[1] == 1) return normal_lpdf(x | prior[2], prior[3]);
  if (prior[1] == 2) return lognormal_lpdf(x | prior[2], prior[3]);
  if (prior[1] == 3) return student_t_lpdf(x | prior[2], prior[3], prior[4]);
  if (prior[1] == 4) return cauchy_lpdf(x | prior[2], prior[3]);
  if (prior[1] == 5) return gamma_lpdf(x | prior[2], prior[3]);
  if (prior[1] == 6) return inv_gamma_lpdf(x | prior[2], prior[3]);
  if (prior[1] == 7) return exponential_lpdf(x | prior[2]);
  if (prior[1] == 8) return beta_lpdf(x | prior[2], prior[3]);
  if (prior[1] == 9) return lognormal_lpdf(x - prior[4] | prior[2], prior[3]);
  return -log(prior[3] - prior[2]);  // uniform
}

/**
 * One parameter, from the unconstrained scale.
 *
 * @param u Its unconstrained value
 * @param low, high Its bounds
 */
real bounded(real u, data real low, data real high) {
  if (is_inf(low)) return u;
  return is_inf(high) ? low + exp(u) : low + (high - low) * inv_logit(u);
}

/**
 * The log Jacobian of bounded.
 *
 * @param u, low, high As there
 */
real bounded_log_slope(real u, data real low, data real high) {
  if (is_inf(low)) return 0;
  return is_inf(high) ? u : log(high - low) + log_inv_logit(u) + log1m_inv_logit(u);
}

/**
 * All parameters on their natural scale.
 *
 * @param u The unconstrained values of the free ones
 * @param priors A row for each parameter
 */
vector constrain(vector u, data matrix priors) {
  vector[rows(priors)] theta = col(priors, 2);
  int d = 0;
  for (i in 1:rows(priors)) {
    if (priors[i, 1] == 0) continue;
    d += 1;
    theta[i] = bounded(u[d], priors[i, 5], priors[i, 6]);
  }
  return theta;
}

/**
 * Whether a free parameter has overflowed, or rounded to a bound.
 *
 * @param theta The result of constrain
 * @param priors A row for each parameter
 */
int out_of_range(vector theta, data matrix priors) {
  for (i in 1:rows(theta)) {
    if (!(theta[i] > priors[i, 5] && theta[i] < priors[i, 6] && abs(theta[i]) < 1e150)) return 1;
  }
  return 0;
}

/**
 * The log prior density on the unconstrained scale, Jacobian included.
 *
 * @param u, priors As in constrain
 * @param theta Its result
 */
real log_prior(vector u, vector theta, data matrix priors) {
  real lp = 0;
  int d = 0;
  for (i in 1:rows(priors)) {
    if (priors[i, 1] == 0) continue;
    d += 1;
    lp += prior_log_density(theta[i], priors[i])
          + bounded_log_slope(u[d], priors[i, 5], priors[i, 6]);
  }
  return lp;
}
