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
 * @param bracket, groups, first_group Of each varying term: the first term of its bracket, its
 *   number of groups, and the place of its first group
 * @param last_terms Those in the last block of the normal approximation
 * @param origin, slope, A, B, D That approximation; see whitening.stan
 * @param hyper_origin, hyper_scale Of the free sds, unconstrained, and of the correlations
 * @return The scalars, the correlations and the groups' values; and the log prior density of z
 */
tuple(vector, real) regression_values(
    vector z, data matrix priors, data matrix sd_priors,
    array[] int bracket, array[] int groups, array[] int first_group, array[] int last_terms,
    data vector origin, data vector slope, data matrix A, data array[] matrix B,
    data array[,] vector D, data vector hyper_origin, data vector hyper_scale) {
  int T = rows(sd_priors);
  int U = sum(groups);
  int F = rows(origin) - U;
  int C = rows(A);
  int pairs = (T * (T + 1)) %/% 2 - sum(bracket);
  vector[rows(hyper_origin)] free = hyper_origin + hyper_scale .* tail(z, rows(hyper_origin));
  vector[rows(free) - pairs] free_sds = head(free, rows(free) - pairs);
  matrix[T, T] L;
  real lp;
  (L, lp) = correlation_root(tail(free, pairs), bracket);
  // W turns a group's values into independent standard normals.
  matrix[T, T] W = mdivide_left_tri_low(L, diag_matrix(inv(constrain(free_sds, sd_priors))));
  matrix[T, T] precision = W' * W;

  matrix[C, C] shrink = rep_matrix(0, C, C);
  vector[pairs] correlations;
  int pair = 0;
  for (t in 1:T) {
    for (s in bracket[t]:t) {
      for (g in F:min(F + groups[t] - 1, C - first_group[t])) {
        shrink[g + first_group[t], g + first_group[s]] = precision[t, s];
        shrink[g + first_group[s], g + first_group[t]] = precision[t, s];
      }
      if (s == t) continue;
      pair += 1;
      correlations[pair] = dot_product(L[t], L[s]);
    }
  }
  matrix[size(last_terms), size(last_terms)] group_shrink = precision[last_terms, last_terms];
  vector[F + U] white = head(z, F + U);
  vector[F + U] beta;
  real log_jacobian;
  (beta, log_jacobian) = unwhiten(white, shrink, group_shrink, origin, slope, A, B, D);

  vector[F + rows(free_sds)] u = append_row(head(beta, F), free_sds);
  vector[rows(priors)] scalars = constrain(u, priors);
  lp += log_jacobian + log_prior(u, scalars, priors);
  for (t in 1:T) {
    vector[groups[t]] standard = W[t, t] * segment(beta, F + first_group[t], groups[t]);
    for (s in bracket[t]:t - 1) {
      standard += W[t, s] * segment(beta, F + first_group[s], groups[t]);
    }
    lp += groups[t] * (log(W[t, t]) - 0.5 * log(2 * pi())) - 0.5 * dot_self(standard);
  }
  return (append_row(append_row(scalars, correlations), tail(beta, U)), lp);
}
