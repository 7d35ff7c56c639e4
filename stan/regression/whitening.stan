// Coefficients from standard normal z, through a normal approximation of their posterior given
// the covariance of the varying terms. The map is exact whatever the approximation's quality. It
// acts as the centred form for groups with much data, the non-centred form for groups with
// little, and all between.

/**
 * The precision is [A, B; B', D] plus the prior's. Its last block is for the M terms that vary by
 * the factor with the most groups. Those groups do not meet in D, so the cost is linear in them.
 *
 * @param z Standard normals
 * @param shrink The prior precision of the C coefficients that are not in the last block
 * @param group_shrink That of one group's M terms
 * @param origin, slope Where the likelihood is expanded, and its gradient there
 * @param A0, B0, D0 Its precision there: B by term, and D by pair of terms
 * @return The coefficients and the log Jacobian
 */
tuple(vector, real) unwhiten(
    vector z, matrix shrink, matrix group_shrink, data vector origin, data vector slope,
    data matrix A0, data array[] matrix B0, data array[,] vector D0) {
  int C = rows(shrink);
  int M = rows(group_shrink);
  int G = M ? cols(B0[1]) : 0;
  matrix[C, C] A = A0 + shrink;
  array[M] matrix[C, G] B = B0;
  array[M, M] vector[G] D;
  vector[C] pull = head(slope, C) - shrink * head(origin, C);
  array[M] vector[G] group_pull;
  for (k in 1:M) {
    group_pull[k] = segment(slope, C + (k - 1) * G + 1, G);
    for (j in 1:M) {
      D[j, k] = D0[j, k] + group_shrink[j, k];
      group_pull[k] -= group_shrink[j, k] * segment(origin, C + (j - 1) * G + 1, G);
    }
  }

  // A Cholesky factorisation in place, from the last term back, for all groups at once.
  array[M] vector[G] group_sd;
  real log_jacobian = 0;
  for (back in 1:M) {
    int k = M + 1 - back;
    group_sd[k] = inv_sqrt(D[k, k]);
    B[k] = diag_post_multiply(B[k], group_sd[k]);
    group_pull[k] .*= group_sd[k];
    A -= tcrossprod(B[k]);
    pull -= B[k] * group_pull[k];
    for (j in 1:k - 1) {
      D[j, k] .*= group_sd[k];
      B[j] -= diag_post_multiply(B[k], D[j, k]);
      group_pull[j] -= D[j, k] .* group_pull[k];
      for (i in 1:j) D[i, j] -= D[i, k] .* D[j, k];
    }
    log_jacobian += sum(log(group_sd[k]));
  }
  matrix[C, C] L = cholesky_decompose(symmetrize_from_lower_tri(A));

  row_vector[C] shared = mdivide_right_tri_low((head(z, C) + mdivide_left_tri_low(L, pull))', L);
  matrix[G, M] groups;
  for (k in 1:M) {
    vector[G] rest = segment(z, C + (k - 1) * G + 1, G) + group_pull[k] - (shared * B[k])';
    for (j in 1:k - 1) rest -= D[j, k] .* col(groups, j);
    groups[:, k] = group_sd[k] .* rest;
  }
  return (origin + append_row(shared', to_vector(groups)), log_jacobian - sum(log(diagonal(L))));
}
