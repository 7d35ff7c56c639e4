// The normal, the lognormal and the curve: g(value) = location + sigma * Q(z), z ~ normal(0, 1).
//
// Q is the identity for the first two. For the curve, log Q' is linear between the points of an
// even grid of z and constant beyond them, and Q is zero at the middle point.

/**
 * The inverse of the curve's Q.
 *
 * @param residual Values of (g(value) - location) / sigma
 * @param log_slope log Q' at each point of the grid, of which there is an odd number
 * @param gap The distance between those points
 */
vector curve_scores(vector residual, vector log_slope, data real gap) {
  int J = rows(log_slope);
  int middle = (J + 1) %/% 2;
  vector[J] slope = exp(log_slope);
  vector[J] growth = append_row((log_slope[2:] - log_slope[:J - 1]) / gap, 0);
  vector[J] Q = zeros_vector(J);
  for (j in 1:J - 1) {
    real change = growth[j] * gap;
    Q[j + 1] = Q[j] + slope[j] * gap * (abs(change) < 1e-6 ? 1 + change / 2 : expm1(change) / change);
  }
  real median = Q[middle];
  Q -= median;
  vector[J] rate = growth ./ slope;

  vector[rows(residual)] z;
  int j = middle;
  for (e in 1:rows(residual)) {
    while (j > 1 && residual[e] < Q[j]) j -= 1;
    while (j < J && residual[e] >= Q[j + 1]) j += 1;
    real beyond = residual[e] - Q[j];
    real start = (j - middle) * gap;
    if (beyond < 0) z[e] = start + beyond / slope[j];
    else if (abs(growth[j]) < 1e-6) z[e] = start + beyond / slope[j] * (1 - rate[j] * beyond / 2);
    else z[e] = start + log1p(rate[j] * beyond) / growth[j];
  }
  return z;
}

/**
 * The curve's log Q' at one score.
 *
 * @param z The score
 * @param log_slope, gap As in curve_scores
 */
real curve_log_slope(real z, vector log_slope, data real gap) {
  int J = rows(log_slope);
  real place = z / gap + (J + 1) / 2.0;
  if (place <= 1 || place >= J) return log_slope[place <= 1 ? 1 : J];
  int j = 1;
  while (place >= j + 1) j += 1;
  return log_slope[j] + (place - j) * (log_slope[j + 1] - log_slope[j]);
}

/**
 * The sum over rows of count * log(Phi(z at the upper edge) - Phi(z at the lower edge)).
 * An exact value has the normal's density instead.
 *
 * @param counts Of each row
 * @param z The score of each edge
 * @param left, right The positions of each row's edges in z; 0 for an open end
 */
real scores_log_lik(data vector counts, vector z, array[] int left, array[] int right) {
  vector[rows(z)] tails;  // twice the smaller tail, which keeps its digits
  for (e in 1:rows(z)) tails[e] = erfc(z[e] * (z[e] < 0 ? -sqrt(0.5) : sqrt(0.5)));

  vector[rows(counts)] log_2p;
  for (k in 1:rows(counts)) {
    int a = left[k];
    int b = right[k];
    real twice;
    if (!a && !b) twice = 2;
    else if (!a) twice = z[b] < 0 ? tails[b] : 2 - tails[b];
    else if (!b) twice = z[a] < 0 ? 2 - tails[a] : tails[a];
    else if (z[b] < 0) twice = tails[b] - tails[a];
    else twice = z[a] < 0 ? 2 - (tails[a] + tails[b]) : tails[a] - tails[b];

    if (twice > 1e-5) log_2p[k] = log(twice);
    else if (a == b) log_2p[k] = log(2) + standard_normal_log_density(z[a]);
    else {  // a narrow bin, or one far out in a tail
      real low = a ? standard_normal_tail(z[a]) : negative_infinity();
      real high = b ? standard_normal_tail(z[b]) : positive_infinity();
      log_2p[k] = log(2) + (tails_nearly_cancel(low, high, 0.05)
                            ? narrow_normal_bin(z[a], z[b] - z[a]) : log_between_tails(low, high));
    }
  }
  return dot_product(counts, log_2p) - log(2) * sum(counts);
}
