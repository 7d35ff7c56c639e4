// A two-way table in one posterior, which the stages of binstan.joint must reproduce.
//
//   each margin ~ dirichlet(concentration * the smooth shares of its curve)     as in curve.stan
//   lumps       ~ gamma(concentration * the copula's shares of the cells)       as in joint.stan
//   counts      ~ multinomial(the lumps, scaled to have those margins)
//
// Nothing integrates out here. It takes a square table of two like variables that rise together.
functions {
  #include curve/scores.stan
  #include curve/dirichlet.stan
  #include curve/cells.stan
  #include curve/ends.stan
  #include joint/density.stan
  #include joint/hidden.stan

  vector strayed(vector x, vector lump) {
    return shares(lump .* exp(x ./ sqrt(lump)));
  }

  /** strayed(x, alpha + guide) is dirichlet(alpha). The guide only sets the sampler's units. */
  real strayed_dirichlet_lpdf(vector x, vector alpha, vector guide) {
    return log_gamma_lpdf(x | alpha + guide) + dirichlet_counts_lpdf(guide | alpha)
           - dot_product(guide, log(strayed(x, alpha + guide)));
  }
}
data {
  int K, H, M, U, V;
  matrix[K, K] counts;

  array[2, H] vector[K + 1] edges;
  array[2] vector[17] mean_curve, loading, steepest;
  array[2] matrix[17, M] basis;
  vector[2] level_mean, level_sd, level_ceiling, lumps_mean, lumps_sd, least_lumps;
  array[2] vector[H - 1] odds_mean, odds_sd, may_be_absent;

  vector[U] x_score, x_share, x_width;
  vector[V] y_score, y_share, y_width;
  matrix[K, U] x_bin;
  matrix[K, V] y_bin;
  vector[K] x_tie_chance, y_tie_chance;
  int R;
  vector[R] band_share;
}
transformed data {
  matrix[U, V] x = rep_matrix(x_score, V), y = rep_matrix(y_score', U);
  matrix[U * V, 19] basis_of_waves = waves(x_score, y_score);
  array[2] vector[K] totals = {counts * ones_vector(K), counts' * ones_vector(K)};
}
parameters {
  vector[2] anchor, level, margin_roughness;
  array[2] vector[M] shape;
  array[2] vector[2] lightness;
  array[2] vector[H - 1] log_odds;
  array[2] vector[K] margin_stray;
  real<lower=-1, upper=1> rho;
  real log_degrees, waviness, roughness;
  vector[7] bend;
  vector[19] wave;
  vector[K * K] stray;
}
transformed parameters {
  array[2] vector[K] alpha, margin;
  for (m in 1:2) {
    vector[17] log_slope = softly_under(
        steepest[m], mean_curve[m] + loading[m] * level[m] + basis[m] * shape[m]);
    vector[H] ways = recorded_shares(log_odds[m], H, odds_mean[m], odds_sd[m], may_be_absent[m]);
    vector[K + 1] cdf = smooth_below(edges[m], rep_matrix(0, K + 1, 0), ways, anchor[m], log_slope);
    real margin_lumpiness = exp(lumps_mean[m] + lumps_sd[m] * margin_roughness[m]);
    alpha[m] = differences(cdf) / (least_lumps[m]^2 + margin_lumpiness^2);
    margin[m] = strayed(margin_stray[m], alpha[m] + totals[m]);
  }

  real wave_sd = exp(-2.5 + 1.6 * waviness);
  matrix[U, V] log_kernel = log_bent_t(x, y, rho, 1 + exp(log_degrees), bend)
                            + to_matrix(basis_of_waves * (wave_sd * wave), U, V);
  matrix[U, V] smooth = with_margins(exp(log_kernel) .* (x_width * y_width'), x_share, y_share);
  matrix[K, K] expected = x_bin * smooth * y_bin';
  real lumpiness = exp(-3.5 + 1.5 * roughness);
  real concentration = inv(0.005^2 + (0.015 * wave_sd)^2 + lumpiness^2);
  vector[K * K] cell_alpha = concentration * to_vector(expected);
  vector[K * K] lumps = strayed(stray, cell_alpha + to_vector(counts));
  matrix[K, K] p = with_margins(to_matrix(lumps, K, K), margin[1], margin[2]);
}
model {
  anchor ~ normal(0, 2);
  level ~ student_t(5, level_mean, level_sd);
  target += normal_lcdf(level_ceiling | level, 0.25);
  margin_roughness ~ std_normal();
  // The two curves' shapes and end bins go together as closely as x and y do.
  shape[1] ~ std_normal();
  shape[2] ~ normal(rho * shape[1], sqrt(1 - rho^2));
  lightness[1] ~ std_normal();
  lightness[2] ~ normal(rho * lightness[1], sqrt(1 - rho^2));
  for (m in 1:2) {
    log_odds[m] ~ normal(odds_mean[m], odds_sd[m]);
    margin_stray[m] ~ strayed_dirichlet(alpha[m], totals[m]);
  }

  log_degrees ~ normal(3, 1);
  waviness ~ std_normal();
  wave ~ std_normal();
  roughness ~ std_normal();
  bend ~ normal(0, [0.12, 0.12, 0.12, 0.12, 0.06, 0.06, 0.06]');
  stray ~ strayed_dirichlet(cell_alpha, to_vector(counts));

  target += sum(counts .* log(p));
}
generated quantities {
  matrix[U, V] mass = smooth .* (x_bin' * (p ./ expected) * y_bin);
  vector[2] step_sd = hypot(2.5 * quick_waves(wave_sd * wave), 30 * lumpiness);
  real closeness = lognormal_rng(0, 0.12 * rho^4);
  mass = inside_bins_rng(mass, x_bin, y_score, step_sd[1], closeness, x_tie_chance);
  mass = inside_bins_rng(mass', y_bin, x_score, step_sd[2], closeness, y_tie_chance)';
  vector[R] pile_weight = pile_weights_rng(band_share, concentration / 150);
}
