vector shares(vector x) {
  return x / sum(x);
}

/** The Dirichlet-multinomial without its coefficient, so that counts need not be whole. */
real dirichlet_counts_lpdf(vector counts, vector alpha) {
  return sum(lgamma(alpha + counts) - lgamma(alpha))
         + lgamma(sum(alpha)) - lgamma(sum(alpha) + sum(counts));
}

/** Gamma variates, whose shares are dirichlet(alpha). */
vector lumps_rng(vector alpha) {
  return to_vector(gamma_rng(alpha, 1)) + 1e-250;
}
