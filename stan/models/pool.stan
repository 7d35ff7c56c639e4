// Tables that borrow strength from each other. Each has a curve as in curve.stan, with
//
//   theta    = (median of g, level, shape, log odds of each rounding and pile)
//   theta[t] = intercept + effects of its covariates and groups + an effect of its own
//   effect   ~ multi_student_t(0, a covariance that its batch of effects shares)
//   shares   ~ dirichlet(concentration * the smooth shares, with the heaps that all tables have)
//   counts   ~ multinomial(shares)
//
// A batch is the covariates, one grouping, or the tables themselves. Its covariance is a scaled
// inverse Wishart. binstan reads the transformed parameters and `scores`.
functions {
  #include curve/scores.stan
  #include curve/dirichlet.stan
  #include curve/cells.stan
  #include curve/tail.stan
}
data {
  int<lower=1> T, K;                      // tables, and the most cells that one has
  array[T] int<lower=2, upper=K> cells;
  array[T] vector<lower=0>[K] counts;
  int<lower=1> H;                         // ways to record a value: as it is, or rounded
  array[T, H] vector[K + 1] edges;        // g of the cells' edges, as each way moves them
  int<lower=0> A;                         // piles: on an exact value, or of losses
  array[T] matrix[K + 1, A] piles;
  int<lower=0> C;                         // cells that several tables have
  vector[C] usual_share;
  array[T, K] int<lower=1, upper=C + 1> heap_of;  // C + 1 for a cell of this table alone

  int<lower=0> P;                         // effects, other than the tables' own
  matrix[P, T] X;
  int<lower=1> B;                         // batches
  array[P + T] int<lower=1, upper=B> batch;

  int<lower=1> M, D;                      // the curve's prior; D is the length of theta
  vector[17] mean_curve, loading, steepest;
  matrix[17, M] basis;
  vector[D] intercept_mean, intercept_sd;
  array[D] int<lower=1, upper=4> part;    // location, spread, shape or odds
  vector[4] scale_sd;                     // how far each part may differ between tables
  real tail_degrees, wishart_degrees, lumps_mean, lumps_sd, least_lumps;
}
parameters {
  vector<offset=intercept_mean>[D] intercept;
  array[B] vector<lower=0>[4] scale;
  array[B] cholesky_factor_cov[D] unscaled;
  vector<lower=0>[P + T] weight;          // small for an effect that really differs
  matrix[D, P + T] z;
  vector[C] z_heaps;
  vector[2] roughness;                    // of the heaps, and of the tables around them
  vector[T] own_roughness;
}
transformed parameters {
  array[B] matrix[D, D] roots;
  for (b in 1:B) roots[b] = diag_pre_multiply(scale[b][part], unscaled[b]);
  matrix[D, P + T] effects;
  for (j in 1:P + T) effects[:, j] = roots[batch[j]] * z[:, j] / sqrt(weight[j]);
  matrix[D, T] theta = rep_matrix(intercept, T) + effects[:, :P] * X + effects[:, P + 1:];

  real common_lumps = hypot(least_lumps, exp(lumps_mean + lumps_sd * roughness[1]));
  vector[T] own_lumps = hypot(least_lumps,
                              exp(lumps_mean + lumps_sd * roughness[2] + own_roughness));
  vector[C] heaps = common_lumps * z_heaps ./ sqrt(usual_share);
  matrix[17, T] log_slope = rep_matrix(mean_curve, T) + loading * theta[2] + basis * theta[3:M + 2];
  matrix[K, T] expected = rep_matrix(0, K, T);
  for (t in 1:T) {
    array[H] vector[K + 1] centred;
    for (h in 1:H) centred[h] = edges[t, h] - theta[1, t];
    log_slope[:, t] = softly_under(steepest, log_slope[:, t]);
    vector[H + A] recorded = softmax(append_row(0, tail(theta[:, t], H + A - 1)));
    vector[K] smooth = differences(smooth_below(centred, piles[t], recorded, 0, log_slope[:, t]));
    expected[:cells[t], t] = shares((smooth .* exp(append_row(heaps, 0)[heap_of[t]]))[:cells[t]]);
  }
}
model {
  intercept ~ normal(intercept_mean, intercept_sd);
  for (b in 1:B) {
    scale[b] ~ normal(0, scale_sd);
    unscaled[b] ~ inv_wishart_cholesky(wishart_degrees,
                                       sqrt(wishart_degrees - D - 1) * identity_matrix(D));
  }
  weight ~ gamma(tail_degrees / 2, tail_degrees / 2);
  to_vector(z) ~ std_normal();
  append_row(z_heaps, append_row(roughness, own_roughness)) ~ std_normal();
  for (t in 1:T) {
    counts[t, :cells[t]] ~ dirichlet_counts(expected[:cells[t], t] / square(own_lumps[t]));
  }
}
generated quantities {
  matrix[K + 1, T] scores;                // the z of each edge
  for (t in 1:T) {
    vector[17] height = curve_heights(log_slope[:, t]);
    scores[:, t] = curve_scores(edges[t, 1] - theta[1, t] + height[9], log_slope[:, t], height);
  }
}
