// A normal approximation of the posterior of y under each component. It sets the coordinates in
// which draws are made, so a poor one costs time.

/**
 * The slope of the log likelihood in y, and a positive stand-in for minus its Hessian: Fisher's
 * information, where no rows overlap.
 *
 * @param y, table, K As in table_log_lik
 */
tuple(vector, matrix) score_and_information(
    vector y, data tuple(int, array[] int, array[] int, array[] int, vector) table, int K) {
  int D = rows(y);
  vector[D + 1] share = exp(cell_log_shares(y, table.1, K))[table.2];
  matrix[D + 1, D] slopes = share_slopes(y, table.1, K)[table.2];
  vector[D + 1] expected = sum(table.5) * share;
  vector[D + 1] shared_out = zeros_vector(D + 1);  // the counts of rows that hold several cells
  vector[D + 1] seen = zeros_vector(D + 1);
  matrix[D, rows(table.5)] wide_rows;
  int wide = 0;
  for (r in 1:rows(table.5)) {
    int a = table.3[r];
    int b = table.4[r];
    if (a == b) {
      seen[a] += table.5[r];
      continue;
    }
    vector[b - a + 1] part = share[a:b] / sum(share[a:b]);
    shared_out[a:b] += table.5[r] * part;
    wide += 1;
    wide_rows[:, wide] = sqrt(table.5[r]) * (slopes[a:b]' * part);
  }
  matrix[D, D] information = crossprod(diag_pre_multiply(sqrt(fdim(expected, shared_out)), slopes));
  if (wide) information += tcrossprod(wide_rows[:, :wide]);
  return (slopes' * (seen + shared_out - expected), information);
}

/**
 * Fisher scoring for one setting of the process, under the kind that suits the table best. The
 * other kinds share its curvature.
 *
 * @param pilot, at_pilot Where to start, and the score and information there
 * @param y_mean Each kind's prior mean
 * @param y_whitener The inverse of the Cholesky factor of their common covariance
 * @param log_weight Each kind's log prior probability, with this setting
 * @param use_prior 0: approximate the likelihood alone
 * @param table, K As in table_log_lik
 * @return Each kind's mode, a root of the covariance there, and each kind's log evidence
 */
tuple(array[] vector, matrix, vector) approximate(
    vector pilot, tuple(vector, matrix) at_pilot, data array[] vector y_mean,
    data matrix y_whitener, vector log_weight, int use_prior,
    data tuple(int, array[] int, array[] int, array[] int, vector) table, int K) {
  int D = rows(pilot);
  matrix[D, D] precision = crossprod(y_whitener) * (use_prior ? 1 : 1e-10);
  vector[D] y = pilot;
  tuple(vector[D], matrix[D, D]) local = at_pilot;
  array[size(y_mean)] vector[D] centre;
  matrix[D, D] scale;
  vector[size(y_mean)] log_mass;
  for (iteration in 1:25) {
    matrix[D, D] curvature = local.2 + precision;
    matrix[D, D] root = cholesky_decompose((curvature + curvature') / 2);
    scale = mdivide_left_tri_low(root, identity_matrix(D))';
    for (c in 1:size(y_mean)) {
      vector[D] pull = precision * (y_mean[c] - y);
      vector[D] distance = scale' * (local.1 + pull);
      centre[c] = y + scale * distance;
      log_mass[c] = log_weight[c] + (dot_self(distance) - pull' * (y_mean[c] - y)) / 2;
    }
    vector[D] move = centre[sort_indices_desc(log_mass)[1]] - y;
    if (dot_self(root' * move) < 0.1) break;
    y += move / fmax(1, max(abs(move))) * (iteration > 6 ? 0.5 : 1);
    local = score_and_information(y, table, K);
  }
  for (c in 1:size(y_mean)) {
    log_mass[c] = y_log_prior(centre[c], y_mean[c], y_whitener)
                  + table_log_lik(centre[c], table, K);
    if (is_nan(log_mass[c])) log_mass[c] = negative_infinity();
  }
  real log_volume = sum(log(diagonal(scale)) + log(diagonal(y_whitener))) + D * log(2 * pi()) / 2;
  return (centre, scale, log_weight + log_mass + log_volume);
}
