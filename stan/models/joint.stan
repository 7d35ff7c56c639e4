// How the two variables of a table depend on each other. Each margin is fitted by curve.stan.
//
//   density = a Student t in the normal scores of x and y, times exp(bends + waves),
//             scaled to have the table's margins
//   shares  ~ dirichlet(concentration * the density's shares of the cells)
//   counts  ~ multinomial(shares)
//
// With light tails, no bends and no waves, that is the Gaussian copula. Slices divide each bin.
// The cells may hide ties, and steps and piles as large as the table's waves and lumps suggest.
// binstan reads `mass`, `pile_weight`, `log_p` and `lprior`, and reports any variable that you add.
functions {
  #include curve/dirichlet.stan
  #include joint/density.stan
  #include joint/hidden.stan

  real wave_sd(real waviness) {
    return exp(-2.5 + 1.6 * waviness);
  }
}
data {
  int<lower=2> I, J;                      // bins of x and of y
  matrix<lower=0>[I, J] counts;
  int<lower=I> U;                         // slices of x
  int<lower=J> V;
  vector[U] x_score, x_share, x_width;    // each slice's normal score, its share, its width in z
  vector[V] y_score, y_share, y_width;
  matrix[I, U] x_bin;                     // 1 where a bin holds a slice
  matrix[J, V] y_bin;
  vector[I] x_tie_chance;                 // that a bin's values are all one, as zeros are
  vector[J] y_tie_chance;
  int<lower=1> R;                         // bands of the ratio y / x
  vector[R] band_share;
  int<lower=0, upper=1> at_peak;          // 1 gives expected masses in place of random ones
}
transformed data {
  matrix[U, V] x = rep_matrix(x_score, V), y = rep_matrix(y_score', U);
  matrix[U * V, 19] basis = waves(x_score, y_score);
  vector[19] precision = fmin(sum(counts), 3000) / 10 * columns_dot_self(basis)' / (U * V);
}
parameters {
  real<lower=-1, upper=1> rho;
  real log_degrees;                       // of the tails, where pairs are far from the others
  vector[7] bend;                         // a curved relation, a spread that grows, and skew
  real waviness;                          // how far the relation departs from that, as a U does
  // The multiplier is roughly the posterior's sd. It only sets the sampler's units.
  vector<multiplier=inv_sqrt(inv_square(wave_sd(waviness)) + precision)>[19] wave;
  real roughness;                         // how far the shares stray
}
transformed parameters {
  real lumpiness = exp(-3.5 + 1.5 * roughness);
  // Where waves are large, those too quick for the basis make the shares stray as well.
  real concentration = inv(square(0.005) + square(0.015 * wave_sd(waviness)) + square(lumpiness));
  real lprior = normal_lpdf(log_degrees | 3, 1) + normal_lpdf(roughness | 0, 1)
                + normal_lpdf(bend | 0, [0.12, 0.12, 0.12, 0.12, 0.06, 0.06, 0.06]')
                + normal_lpdf(waviness | 0, 1) + normal_lpdf(wave | 0, wave_sd(waviness));
  matrix[U, V] smooth = with_margins(
      exp(log_bent_t(x, y, rho, 1 + exp(log_degrees), bend) + to_matrix(basis * wave, U, V))
      .* (x_width * y_width'), x_share, y_share);
  matrix[I, J] expected = x_bin * smooth * y_bin' + 1e-12;
}
model {
  target += lprior + dirichlet_counts_lpdf(to_vector(counts) | concentration * to_vector(expected));
}
generated quantities {
  matrix[I, J] log_p;                     // the log share of each cell
  matrix[U, V] mass;                      // the population's share of each pair of slices
  vector[R] pile_weight = ones_vector(R); // within each cell, on the pairs in each band
  {
    vector[I * J] lump = to_vector(concentration * expected + counts);
    log_p = to_matrix(log(shares(at_peak ? lump : lumps_rng(lump))), I, J);
    mass = smooth .* (x_bin' * (exp(log_p) ./ expected) * y_bin);
  }
  if (!at_peak) {
    vector[2] step_sd = hypot(2.5 * quick_waves(wave), 30 * lumpiness);
    real closeness = lognormal_rng(0, 0.12 * rho^4);  // the bins hide a narrow spread's shape
    mass = inside_bins_rng(mass + 1e-30, x_bin, y_score, step_sd[1], closeness, x_tie_chance);
    mass = inside_bins_rng(mass', y_bin, x_score, step_sd[2], closeness, y_tie_chance)';
    pile_weight = pile_weights_rng(band_share, concentration / 150);
  }
}
