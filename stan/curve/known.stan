// Published figures, such as the mean, as evidence: figure ~ normal(the curve's own, its error).
//
// A draw is a function of standard normal noise, and a figure is nearly linear in that noise. So a
// figure weighs each component by the evidence of a linear model, and moves a draw's noise along
// the figure's gradient until it is met. Both are exact where the figure is linear.
// A top-coded figure weighs nothing, and moves only the draws that fall short of it.
//
// The arguments that the functions here share:
//   centre, scale   y = centre + scale * its part of the noise
//   kind, given_y, cells   as in whole_distribution
//   known   1. each figure's kind, as in figure_of; 0 for an average of the cells' means
//           2. its value, its unit, the last three arguments of figure_of, and 1 or -1 if the value
//              is only its least or greatest. Such bounds come last
//           3. a root of the covariance of the figures' errors
//           4. for kind 0, the shares with which it averages the cells' means
//           5, 6. the places and pieces of as_pieces

/**
 * By how much a draw misses each figure, in its unit; on a log scale where that is much.
 *
 * @param noise For y, the curve, the mean loss and last the figures' errors
 */
vector misses(vector noise, vector centre, matrix scale,
              tuple(vector, vector, vector, vector, vector) kind,
              tuple(vector, matrix, matrix) given_y, tuple(int, array[] int, vector, vector) cells,
              tuple(array[] int, matrix, matrix, matrix, array[,] int, matrix) known) {
  int D = rows(centre);
  int J = size(known.1);
  tuple(vector[D + 1], vector[rows(cells.3) + 1], real) drawn
    = whole_distribution(centre + scale * noise[:D], noise[D + 1:], kind, given_y, cells);
  matrix[rows(known.6), 6] d = as_pieces(drawn.1, drawn.2, drawn.3, known.5, known.6);
  vector[D + 1] means = zeros_vector(D + 1);
  for (i in 1:rows(d)) means[known.5[i, 1]] += known.6[i, 1] * (d[i, 5] + d[i, 6]) / 2;
  vector[J] figures = known.4 * means;
  for (j in 1:J) {
    if (known.1[j]) {
      figures[j] = figure_of(d, known.1[j], known.2[j, 3], known.2[j, 4], known.2[j, 5]);
    }
  }
  return asinh((figures + known.3 * tail(noise, J) - known.2[:, 1]) ./ known.2[:, 2]);
}

/**
 * The misses that count: a figure that is only a bound is met anywhere beyond it.
 *
 * @param missed From misses
 * @param side Of each figure: 0, or 1 or -1 for a lower or upper bound
 */
vector binding(vector missed, vector side) {
  vector[rows(missed)] counted = missed;
  for (j in 1:rows(missed)) if (missed[j] * side[j] > 0) counted[j] = 0;
  return counted;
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
    tuple(array[] int, matrix, matrix, matrix, array[,] int, matrix) known) {
  int J = size(known.1);
  int E = 0;  // figures that are no bounds
  for (side in known.2[:, 6]) E += side == 0;
  vector[N] noise = zeros_vector(N);
  vector[N] wanted = noise;
  matrix[J, N] slopes;
  matrix[N, J] directions;
  matrix[E, E] spread;
  for (iteration in 1:20) {
    vector[J] missed = misses(noise, centre, scale, kind, given_y, cells, known);
    for (i in 1:N) {
      slopes[:, i] = (misses(noise + 1e-4 * one_hot_vector(N, i), centre, scale, kind, given_y,
                             cells, known) - missed) / 1e-4;
    }
    if (E == 0) break;
    spread = add_diag(tcrossprod(slopes[:E]), 1e-16);
    directions[:, :E] = slopes[:E]' / spread;
    wanted = directions[:, :E] * (slopes[:E] * noise - missed[:E]);
    vector[N] move = wanted - noise;
    if (!(norm2(move) > 0.3) || is_inf(norm2(move))) break;
    // Far from the figures the gradient is no guide: go only as far as the misses shrink.
    move /= fmax(1, norm2(move) / (2 + norm2(noise)));
    for (halving in 1:4) {
      if (norm2(head(misses(noise + move, centre, scale, kind, given_y, cells, known), E))
          < norm2(missed[:E]) + 1e-3) break;
      move /= 2;
    }
    noise += move;
  }
  if (E < J) {
    matrix[N, J] keeping_all = slopes' / add_diag(tcrossprod(slopes), 1e-16);
    directions[:, E + 1:] = keeping_all[:, E + 1:];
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
    tuple(int, array[] int, vector, vector) cells,
    tuple(array[] int, matrix, matrix, matrix, array[,] int, matrix) known) {
  int J = cols(directions);
  vector[rows(start)] noise = start;
  vector[J] side = known.2[:, 6];
  vector[J] missed = misses(noise, centre, scale, kind, given_y, cells, known);
  matrix[J, J] slopes = identity_matrix(J);
  int stalls = 0;
  for (iteration in 1:40) {
    vector[J] counted = binding(missed, side);
    if (max(abs(counted)) < 1e-7) break;
    matrix[J, J] active = slopes;
    for (j in 1:J) if (missed[j] * side[j] > 0) active[j] = one_hot_row_vector(J, j);
    vector[rows(start)] move = -directions * (active \ counted);
    if (!(norm2(move) < positive_infinity())) break;
    move /= fmax(1, norm2(move) / (2 + norm2(noise - start)));
    vector[J] next;
    real left;
    for (halving in 1:8) {
      next = misses(noise + move, centre, scale, kind, given_y, cells, known);
      left = norm2(binding(next, side)) / norm2(counted);
      if (left < 1) break;
      move /= 2;
    }
    if (left < 1) {
      noise += move;
      missed = next;
    }
    // A tail at its cap has no gradient, so a draw that is stuck there steps back from it.
    stalls = left < 0.9 ? 0 : stalls + 1;
    if (stalls > 1) {
      noise *= 0.7;
      missed = misses(noise, centre, scale, kind, given_y, cells, known);
    }
    for (j in 1:(left < 0.2 ? 0 : J)) {
      real h = 1e-4 / norm2(directions[:, j]);
      slopes[:, j] = (misses(noise + h * directions[:, j], centre, scale, kind, given_y, cells,
                             known) - missed) / h;
    }
  }
  return (noise, max(abs(binding(missed, side))));
}
