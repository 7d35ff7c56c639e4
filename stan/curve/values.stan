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
 * Keep an open tail near or under a Pareto of index 1, so that it has a mean: the process alone
 * would now and then give one that is absurdly heavy.
 *
 * @param rise Of Q over each segment, from the knot outwards
 * @param width Of those segments, in z
 * @param log_share Of the tail; the root of -2 times this is just over the normal's hazard there
 * @param slope Of Q between the knots, which a tail may always keep
 */
vector tamed(vector rise, vector width, real log_share, real slope) {
  vector[rows(rise)] depth = cumulative_sum(width);
  vector[rows(rise)] risen = fmin(cumulative_sum(rise),
                                  0.5 + depth .* fmax(slope, sqrt(-2 * log_share) + depth / 2));
  return risen - append_row(0, risen[:rows(rise) - 1]);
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
  vector[rows(y) + 1] log_share = cell_log_shares(y, cells.1, K);
  int bottom = cells.2[2] - 1;
  int top = cells.2[K];
  real slope = K > 2 ? (kind.3[K - 1] - kind.3[1]) / sum(cells.3[bottom + 1:top - 1]) : 0;
  if (is_inf(kind.4[2])) rise[top:] = tamed(rise[top:], cells.3[top:], log_share[K], slope);
  if (is_inf(kind.4[1])) {
    rise[:bottom] = reverse(tamed(reverse(rise[:bottom]), reverse(cells.3[:bottom]),
                                  log_share[1], slope));
  }
  vector[G + 1] t = append_row(0, cumulative_sum(rise));
  return (exp(log_share), from_scale(t + (kind.3[1] - t[cells.2[2]]), kind.4),
          exp(cells.4[1] + cells.4[2] * noise[G + 1]));
}
