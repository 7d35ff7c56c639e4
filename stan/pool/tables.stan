/** The cuts of some edges. Near zero, where most values lie, a cut is about the same as its edge. */
vector cuts(vector edges, vector knots, array[] int knot_of, vector bend) {
  vector[rows(knots) - 1] lower_knot = head(knots, rows(bend) + 1), width = knots[2:] - lower_knot;
  vector[rows(width)] weight = softmax(log(width) - square(lower_knot + width / 2));
  vector[rows(width)] slope = exp(cumulative_sum(append_row(0, bend)));
  slope /= dot_product(weight, slope);
  vector[rows(width)] start = cumulative_sum(slope .* width) - slope .* width;
  start -= dot_product(weight, start + (slope - 1) .* width / 2 - lower_knot);
  return (start - slope .* lower_knot)[knot_of] + slope[knot_of] .* edges;
}

/**
 * The shares of cells under a sinh-arcsinh distribution with a weight for each tail. Where both
 * tails are zero, it is the normal distribution.
 */
vector smooth_shares(vector cut, matrix theta, array[] int table_of, array[] int lower_edge,
                     array[] int upper_edge) {
  vector[rows(cut)] x = asinh((cut - theta[table_of, 1]) ./ exp(theta[:, 2])[table_of]);
  vector[rows(cut)] left = exp(asinh(theta[:, 3]))[table_of];
  vector[rows(cut)] right = exp(asinh(theta[:, 4]))[table_of];
  vector[rows(cut)] score = (right .* expm1(x ./ right) - left .* expm1(-x ./ left)) / 2;
  vector[rows(cut) + 2] below = append_row(Phi(score), [0, 1]');
  return below[upper_edge] - below[lower_edge] + 1e-12;  // nothing is impossible
}

/** What the formula expects of each table. */
matrix centres(row_vector intercept, matrix of_covariates, matrix effects, array[,] int group,
               array[] vector exposure) {
  matrix[rows(of_covariates), 5] centre = of_covariates + rep_matrix(intercept, rows(of_covariates));
  for (b in 1:size(group)) centre += diag_pre_multiply(exposure[b], effects[group[b]]);
  return centre;
}

/** Mahalanobis's, of each row from zero, given scales and the root of their correlations. */
vector squared_distances(matrix x, row_vector scale, matrix root) {
  return rows_dot_self(x * inverse(diag_pre_multiply(scale, root))');
}

/** A five-variate Student t with 8 degrees of freedom, at rows that have these squared distances. */
real student_lpdf(vector distance, row_vector scale, matrix root) {
  return -6.5 * sum(log1p(distance / 8)) - rows(distance) * sum(log(scale' .* diagonal(root)));
}

/** The mean of a guess and a centre, each weighted by its precision. */
matrix shrunk(matrix guess, matrix precision, row_vector scale, matrix centre) {
  matrix[rows(guess), 5] odds = diag_post_multiply(precision, square(scale));
  return guess + (centre - guess) ./ (1 + odds);
}

/** Nearly gamma(lump), but of the order of its mean, so that far edges keep their normal scores. */
vector gentle_lumps_rng(vector lump) {
  return lump .* to_vector(gamma_rng(lump + 1, lump + 1));
}
