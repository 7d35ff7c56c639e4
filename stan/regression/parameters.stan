// From z to a regression's parameters, and their prior.
//
// A term that varies by group, such as the 1 or the age of (1 + age | region), has an sd and a
// value in each group. A group's values of the terms in one bracket are multivariate normal.

/**
 * The correlations of the varying terms: LKJ(2) within each bracket, and zero between them.
 *
 * @param y The inverse tanh of a partial correlation, for each pair within a bracket
 * @param bracket For each term, the first term of its bracket
 * @return Their Cholesky factor, and the log prior density of y
 */
tuple(matrix, real) correlation_root(vector y, array[] int bracket) {
  int T = size(bracket);
  matrix[T, T] L = rep_matrix(0, T, T);
  real lp = 0;
  int pair = 0;
  for (t in 1:T) {
    int last = t;
    while (last < T && bracket[last + 1] == bracket[t]) last += 1;
    real left = 1;  // the root of the variance that earlier terms do not explain
    for (s in bracket[t]:t - 1) {
      pair += 1;
      L[t, s] = left * tanh(y[pair]);
      left /= cosh(y[pair]);
      lp -= (3 + last - s) * log(cosh(y[pair]));
    }
    L[t, t] = left;
  }
  return (L, lp);
}

/**
 * @param z Standard normals: for the free scalars, the groups' values, the sds, the correlations
 * @param priors A row for each of the family's parameters, the coefficients and the sds
 * @param sd_priors The last of those rows
 * @param terms Of the varying terms: the first term of each one's bracket, its number of groups,
 *   the place of its first group, and which terms are in the last block of `normal`
 * @param normal See whitening.stan
 * @param hyper The origin and the scale of the free sds, unconstrained, and of the correlations
 * @return The scalars, the correlations and the groups' values; and the log prior density of z
 */
tuple(vector, real) regression_values(
    vector z, data matrix priors, data matrix sd_priors,
    tuple(array[] int, array[] int, array[] int, array[] int) terms,
    data tuple(vector, vector, matrix, array[] matrix, array[,] vector) normal,
    data tuple(vector, vector) hyper) {
  int T = rows(sd_priors);
  int U = sum(terms.2);
  int F = rows(normal.1) - U;
  int C = rows(normal.3);
  int pairs = (T * (T + 1)) %/% 2 - sum(terms.1);
  vector[rows(hyper.1)] free = hyper.1 + hyper.2 .* tail(z, rows(hyper.1));
  vector[rows(free) - pairs] free_sds = head(free, rows(free) - pairs);
  matrix[T, T] L;
  real lp;
  (L, lp) = correlation_root(tail(free, pairs), terms.1);
  // W turns a group's values into independent standard normals.
  matrix[T, T] W = mdivide_left_tri_low(L, diag_matrix(inv(constrain(free_sds, sd_priors))));
  matrix[T, T] precision = W' * W;

  matrix[C, C] shrink = rep_matrix(0, C, C);
  vector[pairs] correlations;
  int pair = 0;
  for (t in 1:T) {
    for (s in terms.1[t]:t) {
      for (g in F:min(F + terms.2[t] - 1, C - terms.3[t])) {
        shrink[g + terms.3[t], g + terms.3[s]] = precision[t, s];
        shrink[g + terms.3[s], g + terms.3[t]] = precision[t, s];
      }
      if (s == t) continue;
      pair += 1;
      correlations[pair] = dot_product(L[t], L[s]);
    }
  }
  matrix[size(terms.4), size(terms.4)] group_shrink = precision[terms.4, terms.4];
  vector[F + U] white = head(z, F + U);
  vector[F + U] beta;
  real log_jacobian;
  (beta, log_jacobian) = unwhiten(white, shrink, group_shrink, normal);

  vector[F + rows(free_sds)] u = append_row(head(beta, F), free_sds);
  vector[rows(priors)] scalars = constrain(u, priors);
  lp += log_jacobian + log_prior(u, scalars, priors);
  for (t in 1:T) {
    vector[terms.2[t]] standard = W[t, t] * segment(beta, F + terms.3[t], terms.2[t]);
    for (s in terms.1[t]:t - 1) standard += W[t, s] * segment(beta, F + terms.3[s], terms.2[t]);
    lp += terms.2[t] * (log(W[t, t]) - 0.5 * log(2 * pi())) - 0.5 * dot_self(standard);
  }
  return (append_row(append_row(scalars, correlations), tail(beta, U)), lp);
}
