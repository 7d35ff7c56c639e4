// Published figures, such as the mean, as evidence: figure ~ normal(the curve's own, its error).
//
// A draw is a function of standard normal noise, and a figure is nearly linear in that noise. So a
// figure weighs each component by the evidence of a linear model, and moves a draw's noise along
// the figure's gradient until it is met. Both are exact where the figure is linear.
//
// The arguments that the functions here share:
//   centre, scale   y = centre + scale * its part of the noise
//   kind, given_y, cells   as in whole_distribution
//   known   1. each figure's value, standard error and unit
//           2. the shares with which it averages the cells' means; all zero for the draw's own
//           3. for each segment, its part of its cell, two points at which to average it (as
//              fractions of its length), and the least and greatest value that its cell holds
//           4. for each cell with a share of its own, its mean, and 1 if the mean loss comes off it

/**
 * The mean of the values in each cell. Along a segment values grow geometrically, if they can.
 *
 * @param node, mean_loss From whole_distribution
 * @param first_segment Of each cell
 * @param segments, own_cells The third and fourth parts of `known`
 */
vector cell_means(vector node, real mean_loss, array[] int first_segment, matrix segments,
                  matrix own_cells) {
  vector[size(first_segment) - 1] means = zeros_vector(size(first_segment) - 1);
  for (k in 1:rows(means)) {
    for (j in first_segment[k]:first_segment[k + 1] - 1) {
      real growth = node[j] * node[j + 1] > 0 ? log(node[j + 1] / node[j]) : 0;
      for (u in segments[j, 2:3]) {
        real x = growth != 0 ? node[j] * exp(u * growth) : node[j] + u * (node[j + 1] - node[j]);
        means[k] += segments[j, 1] / 2 * fmin(fmax(x, segments[j, 4]), segments[j, 5]);
      }
    }
  }
  return append_row(means, own_cells[:, 1] - mean_loss * own_cells[:, 2]);
}

/**
 * By how much a draw misses each figure, in its unit; on a log scale where that is much.
 *
 * @param noise For y, the curve, the mean loss and last the figures' errors
 */
vector misses(vector noise, vector centre, matrix scale,
              tuple(vector, vector, vector, vector, vector) kind,
              tuple(vector, matrix, matrix) given_y, tuple(int, array[] int, vector, vector) cells,
              tuple(matrix, matrix, matrix, matrix) known) {
  int D = rows(centre);
  int J = rows(known.1);
  tuple(vector[D + 1], vector[rows(cells.3) + 1], real) drawn
    = whole_distribution(centre + scale * noise[:D], noise[D + 1:], kind, given_y, cells);
  vector[D + 1] means = cell_means(drawn.2, drawn.3, cells.2, known.3, known.4);
  vector[J] figures = known.2 * means;
  for (j in 1:J) {
    if (sum(known.2[j]) == 0) figures[j] = dot_product(drawn.1, means);
  }
  return asinh((figures + known.1[:, 2] .* tail(noise, J) - known.1[:, 1]) ./ known.1[:, 3]);
}

/**
 * Gauss-Newton steps to the most probable noise that meets the figures.
 *
 * @param N The length of the noise
 * @return Directions in which the noise changes each figure by one unit and no other, and the
 *   log evidence of the figures, up to a constant
 */
tuple(matrix, real) linearise(
    int N, vector centre, matrix scale, tuple(vector, vector, vector, vector, vector) kind,
    tuple(vector, matrix, matrix) given_y, tuple(int, array[] int, vector, vector) cells,
    tuple(matrix, matrix, matrix, matrix) known) {
  int J = rows(known.1);
  vector[N] noise = zeros_vector(N);
  vector[N] wanted;
  matrix[N, J] directions;
  matrix[J, J] spread;
  for (iteration in 1:20) {
    vector[J] missed = misses(noise, centre, scale, kind, given_y, cells, known);
    matrix[J, N] slopes;
    for (i in 1:N) {
      slopes[:, i] = (misses(noise + 1e-4 * one_hot_vector(N, i), centre, scale, kind, given_y,
                             cells, known) - missed) / 1e-4;
    }
    spread = add_diag(tcrossprod(slopes), 1e-16);
    directions = slopes' / spread;
    wanted = directions * (slopes * noise - missed);
    vector[N] move = wanted - noise;
    if (!(norm2(move) > 0.3)) break;
    // Far from the figures the gradient is no guide: go only as far as the misses shrink.
    move /= fmax(1, norm2(move) / (2 + norm2(noise)));
    for (halving in 1:4) {
      if (norm2(misses(noise + move, centre, scale, kind, given_y, cells, known))
          < norm2(missed) + 1e-3) break;
      move /= 2;
    }
    noise += move;
  }
  real log_evidence = -0.5 * (dot_self(wanted) + log_determinant(spread));
  return (directions, is_nan(log_evidence) ? negative_infinity() : log_evidence);
}

/**
 * Move the noise of one draw until it meets the figures: Newton's method, whose Jacobian is
 * worked out again only where it has stopped serving.
 *
 * @param start The noise without the figures
 * @param directions From linearise
 * @return The noise, and the largest miss that is left
 */
tuple(vector, real) meet_known(
    vector start, matrix directions, vector centre, matrix scale,
    tuple(vector, vector, vector, vector, vector) kind, tuple(vector, matrix, matrix) given_y,
    tuple(int, array[] int, vector, vector) cells, tuple(matrix, matrix, matrix, matrix) known) {
  int J = cols(directions);
  vector[rows(start)] noise = start;
  vector[J] missed = misses(noise, centre, scale, kind, given_y, cells, known);
  matrix[rows(start), J] steps = directions;
  for (iteration in 1:40) {
    if (max(abs(missed)) < 1e-7) break;
    vector[rows(start)] move = -steps * missed;
    move /= fmax(1, norm2(move) / (2 + norm2(noise - start)));
    vector[J] next;
    for (halving in 1:8) {
      next = misses(noise + move, centre, scale, kind, given_y, cells, known);
      if (norm2(next) < norm2(missed)) break;
      move /= 2;
    }
    int is_slow = !(norm2(next) < 0.2 * norm2(missed));
    if (norm2(next) < norm2(missed)) {
      noise += move;
      missed = next;
    }
    if (is_slow) {
      matrix[J, J] slopes;
      for (j in 1:J) {
        real h = 1e-4 / norm2(directions[:, j]);
        slopes[:, j] = (misses(noise + h * directions[:, j], centre, scale, kind, given_y, cells,
                               known) - missed) / h;
      }
      steps = directions / slopes;
    }
  }
  return (noise, max(abs(missed)));
}
