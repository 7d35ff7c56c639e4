// The figures that are published of a distribution, for one draw of the curve.
//
// They are worked out as in binstan/distributions/piecewise.py. A distribution is a matrix with a
// row for each piece, from the lowest values to the highest. Its columns are
//   1. the mass   2, 3. the first and last value   4. the tilt: the density is exp(-tilt * u)
//   5, 6. two values with the piece's mean and variance

/**
 * Whether values can grow geometrically along a piece. A knot at zero is zero only to rounding.
 *
 * @param start, end The piece's first and last value
 */
int is_geometric(real start, real end) {
  return start * end > 1e-6 * fmax(square(start), square(end));
}

/**
 * A value along a piece. Values grow geometrically, if they can.
 *
 * @param start, end The piece's first and last value
 * @param u The fraction of its length
 */
real along(real start, real end, real u) {
  return is_geometric(start, end) ? start * pow(end / start, u) : start + u * (end - start);
}

/**
 * One draw as pieces. A cell with a share of its own is a point mass at its mean.
 *
 * @param share, node, mean_loss From whole_distribution
 * @param places Each piece's cell and segment. For a cell of its own the segment is 0, or -1 if
 *   the mean loss comes off its value
 * @param pieces Each piece's part of its cell, its tilt, two fractions of its length at which to
 *   average it, and the least and greatest value that its cell holds
 */
matrix as_pieces(vector share, vector node, real mean_loss, array[,] int places, matrix pieces) {
  matrix[rows(pieces), 6] d;
  for (i in 1:rows(d)) {
    int j = places[i, 2];
    d[i, 1] = share[places[i, 1]] * pieces[i, 1];
    d[i, 4] = pieces[i, 2];
    for (side in 0:1) {
      d[i, 2 + side] = j > 0 ? node[j + side] : pieces[i, 5] + j * mean_loss;
      // What a curve puts under its limit lies at the limit.
      if (places[i, 1] == 1) d[i, 2 + side] = fmax(d[i, 2 + side], pieces[i, 5]);
    }
    for (side in 0:1) {
      d[i, 5 + side] = j > 0 ? fmin(fmax(along(d[i, 2], d[i, 3], pieces[i, 3 + side]),
                                         pieces[i, 5]), pieces[i, 6]) : d[i, 2];
    }
  }
  return d;
}

/**
 * P(X <= x) and E[X; X <= x].
 *
 * @param d From as_pieces
 * @param x A value, which may be infinite
 */
vector up_to(matrix d, real x) {
  real mass = 0;
  real total = 0;
  for (i in 1:rows(d)) {
    if (d[i, 3] <= x) {
      mass += d[i, 1];
      total += d[i, 1] * (d[i, 5] + d[i, 6]) / 2;
    } else if (d[i, 2] < x) {
      real u = is_geometric(d[i, 2], d[i, 3]) ? log(x / d[i, 2]) / log(d[i, 3] / d[i, 2])
                                              : (x - d[i, 2]) / (d[i, 3] - d[i, 2]);
      real b = d[i, 4] * u;
      real middle = abs(b) < 1e-3 ? 0.5 - b / 12 : 1 / b - 1 / expm1(b);
      real spread = sqrt(abs(b) < 1e-3 ? 1.0 / 12 : 1 / square(b) - 0.25 / square(sinh(b / 2)));
      real part = d[i, 1] * expm1(-b) / expm1(-d[i, 4]);
      mass += part;
      total += part * (along(d[i, 2], d[i, 3], u * (middle - spread))
                       + along(d[i, 2], d[i, 3], u * (middle + spread))) / 2;
    }
  }
  return [mass, total]';
}

/**
 * The quantile.
 *
 * @param d From as_pieces
 * @param p Its level
 */
real value_at(matrix d, real p) {
  real left = p;
  for (i in 1:rows(d)) {
    if (left < d[i, 1]) {
      return along(d[i, 2], d[i, 3], -log1p(left / d[i, 1] * expm1(-d[i, 4])) / d[i, 4]);
    }
    left -= d[i, 1];
  }
  return d[rows(d), 3];
}

/**
 * The part of the mean that comes from the lowest values.
 *
 * @param d From as_pieces
 * @param p Their share
 */
real total_below(matrix d, real p) {
  real x = value_at(d, p);
  vector[2] reached = up_to(d, x);
  return reached[2] + (p < 1 ? x * (p - reached[1]) : 0);
}

/**
 * One figure. binstan/models/curve/known.py lists the kinds in this order.
 *
 * @param d From as_pieces
 * @param kind Which figure
 * @param first, second The values or levels in its name
 * @param relative 0, or what those are multiples of: 1 for the mean, or the level of a quantile
 */
real figure_of(matrix d, int kind, real first, real second, real relative) {
  vector[rows(d)] middle = (d[:, 5] + d[:, 6]) / 2;
  real average = dot_product(d[:, 1], middle);
  real unit = relative == 0 ? 1 : relative == 1 ? average : value_at(d, relative);
  real a = first * unit;
  real b = second * unit;
  if (kind == 1) return average;
  if (kind == 2) return sqrt(dot_product(d[:, 1], square(middle - average)
                                                  + square(d[:, 6] - middle)));  // sd
  if (kind == 3) {  // Gini
    vector[rows(d)] ranks = 2 * cumulative_sum(d[:, 1]) - d[:, 1] - 1;
    return dot_product(d[:, 1], middle .* ranks + d[:, 1] .* (d[:, 6] - d[:, 5]) / sqrt(12))
           / average;
  }
  if (kind == 4) {  // Theil
    matrix[rows(d), 2] x = fmax(d[:, 5:6] / average, 1e-300);
    return sum(d[:, 1]' * (x .* log(x))) / 2;
  }
  if (kind == 5) return value_at(d, a);
  if (kind == 6) return value_at(d, a) / value_at(d, b);
  if (kind <= 8) {  // between two quantiles: the share of the total, or the mean
    return (total_below(d, b) - total_below(d, a)) / (kind == 7 ? average : b - a);
  }
  vector[2] to_b = up_to(d, b);
  vector[2] inside = to_b - up_to(d, a);
  if (kind == 9) return inside[1];                   // between two values: the share
  if (kind == 10) return inside[2] / inside[1];      // the mean
  if (kind == 11) return inside[1] - inside[2] / b;  // the poverty gap
  return inside[2] - a * inside[1] + (is_inf(b) ? 0 : (b - a) * (1 - to_b[1]));  // a layer
}
