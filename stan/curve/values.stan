// From y and standard normal noise to the values: the curve between and beyond the knots.

/**
 * g(x): the log above a lower limit, the logit between two limits, and asinh with none.
 *
 * @param x Values
 * @param link The lower and upper limits, either of which may be infinite; a centre; a unit
 */
vector to_scale(vector x, vector link) {
  if (is_inf(link[1])) return is_inf(link[2]) ? asinh((x - link[3]) / link[4]) : -log(link[2] - x);
  return is_inf(link[2]) ? log(x - link[1]) : log(x - link[1]) - log(link[2] - x);
}

/**
 * The inverse of to_scale.
 *
 * @param t Values of g, which are cut where a square would overflow
 * @param link As in to_scale
 */
vector from_scale(vector t, vector link) {
  vector[rows(t)] e = exp(fmin(fmax(t, -300), 300));
  if (is_inf(link[1])) return is_inf(link[2]) ? link[3] + link[4] * (e - inv(e)) / 2 : link[2] - inv(e);
  return link[1] + (is_inf(link[2]) ? e : (link[2] - link[1]) * (e ./ (1 + e)));
}

/**
 * One draw of the distribution. Q rises by exp(log Q') over each segment, and passes through the
 * knots.
 *
 * @param y As in cell_log_shares
 * @param noise Standard normals: one for each segment, then one for the mean loss
 * @param kind The prior mean of y, the mean curve, g(knots), the link and the freedom
 * @param given_y From curve_given_y
 * @param cells The middle knot, each cell's first segment, the segments' widths in z, and the
 *   mean and sd of the log of the mean loss
 * @return The cells' shares, the values at the segments' ends, and the mean of the losses in an
 *   open bin, which are exponential
 */
tuple(vector, vector, real) whole_distribution(
    vector y, vector noise, tuple(vector, vector, vector, vector, vector) kind,
    tuple(vector, matrix, matrix) given_y, tuple(int, array[] int, vector, vector) cells) {
  int G = rows(cells.3);
  int K = size(cells.2) - 1;
  vector[G] process = given_y.1 + given_y.2 * (kind.1 - y) + given_y.3 * noise[:G];
  vector[G] rise = exp(kind.2 + kind.5 .* process) .* cells.3;
  for (k in 2:K - 1) {
    int a = cells.2[k];
    int b = cells.2[k + 1] - 1;
    real stretch = (kind.3[k] - kind.3[k - 1]) / sum(rise[a:b]);
    for (j in a:b) rise[j] *= stretch;
  }
  vector[G + 1] t = append_row(0, cumulative_sum(rise));
  return (exp(cell_log_shares(y, cells.1, K)), from_scale(t + (kind.3[1] - t[cells.2[2]]), kind.4),
          exp(cells.4[1] + cells.4[2] * noise[G + 1]));
}
