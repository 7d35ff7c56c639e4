// An open top. Values follow Pareto's law with index a where Q' is the normal's hazard over a.

real normal_log_hazard(real z) {
  return std_normal_lpdf(z) - std_normal_lcdf(-z);
}

/**
 * Bend a curve towards the Pareto tail that has the index of the table's last bins.
 *
 * @param log_slope log Q' at each knot
 * @param last_bins The weight of each knot in that index
 * @param persistence Of each knot: 0 leaves it as it is, and 1 puts it on the Pareto tail
 */
vector with_pareto_tail(vector log_slope, data vector last_bins, vector persistence) {
  vector[17] log_index;
  for (j in 1:17) log_index[j] = normal_log_hazard((j - 9) / 2.0) - log_slope[j];
  return log_slope + persistence .* (log_index - dot_product(last_bins, log_index));
}

/** The index that the curve has at a far edge, given g there, the anchor and log Q'. */
real pareto_index(real edge, real anchor, vector log_slope) {
  vector[17] height = curve_heights(log_slope);
  real z = curve_scores([edge + curve_value(anchor, log_slope, height)]', log_slope, height)[1];
  return exp(normal_log_hazard(fmin(fmax(z, 4), 30)) - log_slope[17]);
}
