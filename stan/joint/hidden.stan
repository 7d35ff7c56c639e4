/**
 * Changes the relation inside each bin of the rows: it steps at a random place, and is closer or
 * looser than between the bins. In a bin of tied values, such as zeros, there is none.
 *
 * @param mass the share of each pair of slices
 * @param bin 1 where a bin holds a row
 * @param score the normal score of each column
 * @param step_sd of a step's height: the change in the log density for each unit of that score
 * @param closeness the power to which the density is raised inside a bin
 * @param tie_chance that each bin's values are tied
 * @return new masses, with the same sum in each row, and in each column of each bin
 */
matrix inside_bins_rng(matrix mass, matrix bin, vector score, real step_sd, real closeness,
                       vector tie_chance) {
  int U = rows(mass), V = cols(mass);
  vector[U] share = mass * ones_vector(V), rank = cumulative_sum(share) - share / 2;
  vector[rows(bin)] bin_share = bin * share, zeros = zeros_vector(rows(bin));
  vector[rows(bin)] place = cumulative_sum(bin_share)
                            - bin_share .* to_vector(uniform_rng(zeros, 1));
  vector[U] is_past = inv_logit(4 * (rank - bin' * place) ./ share);
  vector[U] shift = (bin' * to_vector(normal_rng(zeros, step_sd))) .* (is_past - 0.5);
  matrix[U, V] residual = rep_matrix(score', U) - rep_matrix(mass * score ./ share, V);
  // This factor averages 1, so steps do not weaken the relation on the whole.
  matrix[U, V] steps = 1 + 0.999 * tanh(diag_pre_multiply(shift, residual));
  vector[U] power = closeness * (1 - bin' * to_vector(bernoulli_rng(tie_chance)));

  matrix[U, V] changed = exp(diag_pre_multiply(power, log(mass .* steps + 1e-30)));
  matrix[rows(bin), V] in_bins = bin * mass;
  for (sweep in 1:12) {
    changed = diag_pre_multiply(share ./ (changed * ones_vector(V)), changed);
    changed .*= bin' * (in_bins ./ (bin * changed));
  }
  return changed;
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
