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

  matrix with_margins(matrix kernel, vector of_rows, vector of_columns) {
    vector[rows(kernel)] a = ones_vector(rows(kernel));
    vector[cols(kernel)] b;
    for (sweep in 1:12) {
      b = of_columns ./ (a' * kernel)';
      a = of_rows ./ (kernel * b);
    }
    return (a * b') .* kernel;
  }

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
}
transformed data {
  matrix[U, V] x = rep_matrix(x_score, V), y = rep_matrix(y_score', U);
  array[2] vector[K] totals = {counts * ones_vector(K), counts' * ones_vector(K)};
}
parameters {
  vector[2] anchor, level, margin_roughness;
  array[2] vector[M] shape;
  array[2] vector[2] lightness;
  array[2] vector[H - 1] log_odds;
  array[2] vector[K] margin_stray;
  real<lower=-1, upper=1> rho;
  real log_degrees, roughness;
  vector[7] bend;
  vector[K * K] stray;
}
transformed parameters {
  array[2] vector[K] alpha, margin;
  for (m in 1:2) {
    vector[17] log_slope = softly_under(
        steepest[m], mean_curve[m] + loading[m] * level[m] + basis[m] * shape[m]);
    vector[H] ways = recorded_shares(log_odds[m], H, odds_mean[m], odds_sd[m], may_be_absent[m]);
    vector[K + 1] cdf = smooth_below(edges[m], rep_matrix(0, K + 1, 0), ways, anchor[m], log_slope);
    real lumpiness = exp(lumps_mean[m] + lumps_sd[m] * margin_roughness[m]);
    alpha[m] = differences(cdf) / (least_lumps[m]^2 + lumpiness^2);
    margin[m] = strayed(margin_stray[m], alpha[m] + totals[m]);
  }

  matrix[U, V] smooth;
  {
    matrix[U, V] along = (x + y) / sqrt(2 + 2 * rho), across = (y - x) / sqrt(2 - 2 * rho);
    matrix[U, V] a1 = 2.5 * tanh(along / 2.5), c1 = 2.5 * tanh(across / 2.5);
    matrix[U, V] a2 = (square(a1) - 0.78) / 0.95, a3 = a1 .* (square(a1) - 1.92);
    matrix[U, V] c2 = (square(c1) - 0.78) / 0.95, c3 = c1 .* (square(c1) - 1.92);
    matrix[U, V] bends = bend[1] * a3 + c1 .* (bend[2] * a2 + bend[5] * a3)
                         + c2 .* (bend[3] * a1 + bend[6] * a2) + c3 .* (bend[4] + bend[7] * a1);
    real degrees = 1 + exp(log_degrees);
    matrix[U, V] log_t = -(degrees / 2 + 1) * log1p((square(along) + square(across)) / degrees);
    smooth = with_margins(exp(log_t + bends) .* (x_width * y_width'), x_share, y_share);
  }
  matrix[K, K] expected = x_bin * smooth * y_bin';
  vector[K * K] cell_alpha = to_vector(expected) / (0.005^2 + exp(2 * (-3.5 + 1.5 * roughness)));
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
  roughness ~ std_normal();
  bend ~ normal(0, [0.12, 0.12, 0.12, 0.12, 0.06, 0.06, 0.06]');
  stray ~ strayed_dirichlet(cell_alpha, to_vector(counts));

  target += sum(counts .* log(p));
}
generated quantities {
  matrix[U, V] mass = smooth .* (x_bin' * (p ./ expected) * y_bin);
}
