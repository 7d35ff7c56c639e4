// Coefficients from standard normal z, through a normal approximation of their posterior given
// the group sds. The map is exact whatever the approximation's quality. It acts as the centred
// form for groups with much data, the non-centred form for groups with little, and all between.
//
// The precision is [A, B; B', diag(d)] + diag(shrink): the last block is the factor with the
// most groups, so the cost is linear in them. `slope` is the gradient at `origin`, and `shrink`
// the prior precision of each varying intercept, zero for other coefficients.
// Returns the coefficients and the log Jacobian.
tuple(vector, real) unwhiten(vector z, vector shrink, data vector origin, data vector slope,
                             data matrix A, data matrix B, data vector d) {
  int C = rows(A);
  int G = rows(d);
  vector[C + G] pull = slope - shrink .* origin;
  vector[G] group_sd = inv_sqrt(d + tail(shrink, G));
  vector[G] group_pull = group_sd .* tail(pull, G);
  matrix[C, G] link = diag_post_multiply(B, group_sd);
  matrix[C, C] L = cholesky_decompose(add_diag(A - tcrossprod(link), head(shrink, C)));

  vector[C] standard = head(z, C) + mdivide_left_tri_low(L, head(pull, C) - link * group_pull);
  row_vector[C] shared = mdivide_right_tri_low(standard', L);
  vector[G] groups = group_sd .* (tail(z, G) + group_pull - (shared * link)');
  return (origin + append_row(shared', groups), sum(log(group_sd)) - sum(log(diagonal(L))));
}
