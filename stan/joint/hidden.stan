/**
 * Puts a step in the relation at a random place in each bin of the rows.
 *
 * @param mass the share of each pair of slices
 * @param bin 1 where a bin holds a row
 * @param score the normal score of each column
 * @param step_sd of a step's height: the change in the log density for each unit of that score
 * @return new masses, with the same sum in each row, and in each column of each bin
 */
matrix with_steps_rng(matrix mass, matrix bin, vector score, real step_sd) {
  vector[rows(mass)] share = mass * ones_vector(cols(mass));
  vector[rows(mass)] rank = cumulative_sum(share) - share / 2;
  vector[rows(bin)] bin_share = bin * share, zeros = zeros_vector(rows(bin));
  vector[rows(bin)] place = cumulative_sum(bin_share)
                            - bin_share .* to_vector(uniform_rng(zeros, 1));
  vector[rows(bin)] height = to_vector(normal_rng(zeros, step_sd));
  vector[rows(mass)] is_past = inv_logit(4 * (rank - bin' * place) ./ share);
  vector[rows(mass)] shift = (bin' * height) .* (is_past - 0.5);
  matrix[rows(mass), cols(mass)] residual
      = rep_matrix(score', rows(mass)) - rep_matrix(mass * score ./ share, cols(mass));

  // The factor averages 1, so steps do not weaken the relation on the whole.
  matrix[rows(mass), cols(mass)] stepped
      = mass .* (1 + 0.999 * tanh(diag_pre_multiply(shift, residual)));
  matrix[rows(bin), cols(mass)] in_bins = bin * mass;
  for (sweep in 1:12) {
    stepped = diag_pre_multiply(share ./ (stepped * ones_vector(cols(mass))), stepped);
    stepped .*= bin' * (in_bins ./ (bin * stepped));
  }
  return stepped;
}

/**
 * Ties the values in some bins of the rows, as zeros or a cap do. Inside such a bin they have no
 * relation to the other variable.
 *
 * @param mass the share of each pair of slices
 * @param bin 1 where a bin holds a row
 * @param chance that each bin's values are tied
 * @return new masses, with the same sum in each row, and in each column of each bin
 */
matrix with_ties_rng(matrix mass, matrix bin, vector chance) {
  vector[rows(mass)] share = mass * ones_vector(cols(mass));
  vector[rows(mass)] is_tied = bin' * to_vector(bernoulli_rng(chance));
  matrix[rows(bin), cols(mass)] given_bin = diag_pre_multiply(inv(bin * share), bin * mass);
  return diag_pre_multiply(1 - is_tied, mass)
         + diag_pre_multiply(is_tied .* share, bin' * given_bin);
}

/**
 * Weights with a mean of 1 for bands of y / x, which pile pairs up at random ratios.
 *
 * @param band_share the share of the pairs that each band holds without piles
 * @param concentration of the gamma process: the lower it is, the larger the piles
 * @return a weight for each band. A tenth of it is fixed, so that no band is emptied.
 */
vector pile_weights_rng(vector band_share, real concentration) {
  return 0.1 + 0.9 * lumps_rng(concentration * band_share) ./ (concentration * band_share);
}
