// Regression for a binned outcome, in any family. Rows with the same covariates are one
// "pattern": a small table whose location, and perhaps spread, follow linear predictors.
functions {
  #include families/dispatch.stan
  #include functions/priors.stan
  #include functions/likelihood.stan
  #include functions/whitening.stan
}
data {
  int family;
  int<lower=1> R;                     // patterns
  array[R] int<lower=1> size;         // each one's bins
  vector[sum(size) + R] lo;           // each one's bounds, then the range that could be recorded
  vector[sum(size) + R] hi;
  vector<lower=0>[sum(size)] counts;

  int<lower=1> P;                     // the family's parameters
  int<lower=1, upper=P> location;     // the one that the formula sets
  int<lower=0, upper=P> spread;       // the one that the second formula sets, or 0
  matrix[P, 2] domain;                // their ranges, which give the links: identity, log, logit
  int<lower=-1, upper=1> direction;   // -1 where the location is a rate or its like
  int<lower=0, upper=1> per_shape;    // the gamma's rate is its shape over its mean

  int<lower=0> Q;                     // coefficients
  int<lower=0> T;                     // grouping factors
  matrix[P + Q + T, 6] priors;        // family parameters, coefficients, group sds
  int<lower=0, upper=1> use_prior;
  int<lower=0> F;                     // how many of the first P + Q are free
  int<lower=0> FT;                    // and of the group sds
  int<lower=0> U;                     // varying intercepts
  array[U] int<lower=1, upper=T> factor;

  int<lower=1> N;                     // the design, sparse: all locations, then all spreads
  vector[N] entries;
  array[N] int columns;
  array[2 * R + 1] int row_starts;
  vector[2 * R] offsets;

  int<lower=0, upper=U> G;            // see functions/whitening.stan
  vector[F + U] origin;
  vector[F + U] slope;
  matrix[F + U - G, F + U - G] A;
  matrix[F + U - G, G] B;
  vector[G] d;
  vector[FT] sd_origin;
}
transformed data {
  matrix[T, 6] sd_priors;
  for (t in 1:T) sd_priors[t] = priors[P + Q + t];
}
parameters {
  vector[F + U + FT] z;
}
transformed parameters {
  vector[P + Q + T] scalars;
  vector[U] intercepts;
  real log_p_prior;
  {
    vector[FT] free_sds = sd_origin + 0.5 * tail(z, FT);
    vector[T] sds = constrain(free_sds, sd_priors);
    vector[F + U] beta;
    (beta, log_p_prior) = unwhiten(head(z, F + U),
                                   append_row(zeros_vector(F), inv_square(sds)[factor]),
                                   origin, slope, A, B, d);
    vector[F + FT] u = append_row(head(beta, F), free_sds);
    scalars = constrain(u, priors);
    intercepts = tail(beta, U);
    log_p_prior += log_prior(u, scalars, priors) + normal_lpdf(intercepts | 0, sds[factor]);
  }
}
model {
  if (use_prior) target += log_p_prior;
  vector[2 * R] eta = offsets
    + csr_matrix_times_vector(2 * R, Q + U, entries, columns, row_starts,
                              append_row(segment(scalars, P + 1, Q), intercepts));
  vector[P] theta = head(scalars, P);
  int first = 1;
  for (r in 1:R) {
    if (spread) theta[spread] = bounded(eta[R + r], domain[spread, 1], domain[spread, 2]);
    theta[location] = bounded(direction * eta[r], domain[location, 1], domain[location, 2]);
    if (per_shape) theta[location] *= theta[1];

    target += table_log_lik(segment(counts, first, size[r]),
                            recorded(log_bin_probs(family, segment(lo, first + r - 1, size[r] + 1),
                                                   segment(hi, first + r - 1, size[r] + 1), theta)));
    first += size[r];
  }
}
generated quantities {
  vector[P + Q + T + U] values = append_row(scalars, intercepts);
}
