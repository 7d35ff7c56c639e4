// The curve model's prior: a Gaussian process for log Q', and what it implies for y.
//
// The process lives on segments of z. They are placed by the table's smoothed shares, the pilot,
// and not by each draw's own z. That makes y normal; calibration shows what it costs.

/**
 * The covariance of the smooth process at an amplitude of one: Matern 3/2 in z.
 *
 * @param grid The ends of the segments
 * @param process The length in z, and the change in the log amplitude for each unit of z, up to 3
 */
matrix smooth_covariance(vector grid, vector process) {
  vector[rows(grid) - 1] z = (grid[2:] + grid[:rows(grid) - 1]) / 2;
  return quad_form_diag(gp_matern32_cov(to_array_1d(z), 1.0, process[1]),
                        exp(process[2] * fmin(fmax(z, -3), 3)));
}

/**
 * The covariance of what every setting has: a level, and a slope for each tail beyond |z| = 1.
 *
 * @param grid The ends of the segments
 * @param process Third the sd of those slopes, and fourth that of the level
 */
matrix common_covariance(vector grid, vector process) {
  vector[rows(grid) - 1] z = (grid[2:] + grid[:rows(grid) - 1]) / 2;
  matrix[rows(z), 2] depth = fmin(fdim(append_col(-z, z), 1), 2.5);
  return tcrossprod(process[3] * depth) + square(process[4]);
}

/**
 * The weights that average log Q' over each cell between two knots.
 *
 * @param grid The ends of the segments
 * @param first_segment Of each cell, and one past the last
 */
matrix cell_windows(vector grid, array[] int first_segment) {
  matrix[size(first_segment) - 3, rows(grid) - 1] window = rep_matrix(0, size(first_segment) - 3,
                                                                      rows(grid) - 1);
  for (k in 1:rows(window)) {
    int a = first_segment[k + 1];
    int b = first_segment[k + 2];
    window[k, a:b - 1] = (grid[a + 1:b] - grid[a:b - 1])' / (grid[b] - grid[a]);
  }
  return window;
}

/**
 * The variance of the log of a share about the smooth curve's. Heaping and survey weights make
 * real shares stray like a Dirichlet's, as if they came from 1 / lumps^2 observations.
 *
 * @param share Of each cell or segment
 * @param lumps How far shares stray
 * @param most The variance as a share goes to zero
 */
vector lump_variance(vector share, real lumps, real most) {
  return inv(share / square(lumps) + 1 / most);
}

/**
 * The derivatives of the cells' log shares in y, by finite differences.
 *
 * @param y, middle, K As in cell_log_shares
 */
matrix share_slopes(vector y, int middle, int K) {
  vector[rows(y) + 1] here = cell_log_shares(y, middle, K);
  matrix[rows(y) + 1, rows(y)] slopes;
  for (d in 1:rows(y)) {
    slopes[:, d] = (cell_log_shares(y + 1e-5 * one_hot_vector(rows(y), d), middle, K) - here) / 1e-5;
  }
  return slopes;
}

/**
 * The prior covariance of y. A log gap in z is the log gap in g(value), less the cell's average of
 * log Q'. The middle knot's z has an sd of 2, and the log odds of a cell of its own an sd of 3.
 *
 * @param in_windows The covariance of those averages
 * @param lumps How far shares stray
 * @param share The cells' shares at the pilot
 * @param gap_slopes The derivatives of the log gaps in the log shares, at the pilot
 */
matrix y_covariance(matrix in_windows, real lumps, vector share, matrix gap_slopes) {
  int gaps = rows(in_windows);
  matrix[rows(share) - 1, rows(share) - 1] covariance = 9 * identity_matrix(rows(share) - 1);
  covariance[gaps + 1, gaps + 1] = 4;
  if (gaps) {
    covariance[:gaps, :gaps] = (in_windows + in_windows') / 2
      + tcrossprod(diag_post_multiply(gap_slopes, sqrt(lump_variance(share, lumps, 9))));
  }
  return covariance;
}

/**
 * The log density of y under one component, without its determinant.
 *
 * @param y As in cell_log_shares
 * @param y_mean The component's mean
 * @param y_whitener The inverse of the Cholesky factor of its covariance
 */
real y_log_prior(vector y, data vector y_mean, data matrix y_whitener) {
  return -0.5 * (dot_self(y_whitener * (y - y_mean)) + rows(y) * log(2 * pi()));
}

/**
 * log Q' given y is normal: the mean curve + shift + gain * (y_mean - y) + root * noise.
 * Lumps act inside cells too, so no number of counts settles where a value lies in its bin.
 *
 * @param covariance Of the level, the tails and the smooth process
 * @param lumps How far shares stray
 * @param window From cell_windows
 * @param y_whitener As in y_log_prior
 * @param grid The ends of the segments
 * @return The shift, the gain and the root
 */
tuple(vector, matrix, matrix) curve_given_y(matrix covariance, real lumps, matrix window,
                                            matrix y_whitener, vector grid) {
  int G = rows(covariance);
  matrix[rows(y_whitener), G] cross = rep_matrix(0, rows(y_whitener), G);
  if (rows(window)) cross[:rows(window)] = window * covariance;
  cross = y_whitener * cross;
  vector[G] lumpy = lump_variance(abs(Phi(grid[2:]) - Phi(grid[:G])), lumps, 1);
  return (-lumpy / 2, cross' * y_whitener,
          cholesky_decompose(add_diag(covariance - crossprod(cross), lumpy)));
}
