// Regression for a binned outcome. Individuals with the same covariates are one "pattern": a small
// table whose location, and perhaps spread and share of zeros, follow linear predictors.
//
// The log likelihood is the sum over rows of count * log P(row). Truncation divides each
// probability by that of the recordable range, so the range is one more row of its pattern, with
// minus the pattern's count.
//
// With a bracketed predictor, each node of its quadrature is a pattern. A cell's probability is
// then a sum over its nodes; see regression/latent.stan.
functions {
  #include families/dispatch.stan
  #include functions/priors.stan
  #include curve/scores.stan
  #include regression/whitening.stan
  #include regression/parameters.stan
  #include regression/scores.stan
  #include regression/latent.stan
}
data {
  int family;                         // 0 for those of regression/scores.stan
  int<lower=1> R;                     // patterns
  array[R] int<lower=0> size;         // each one's rows
  vector[family ? sum(size) : 0] lo;  // for other families, the rows' bounds
  vector[family ? sum(size) : 0] hi;

  int<lower=0> K;                     // for family 0, the distinct finite edges
  vector[K] knots;                    // as g(value)
  int<lower=0> E;                     // each pattern's edges, among those
  array[E] int<lower=1, upper=K> knot;
  array[E] int<lower=1, upper=R> pattern;
  array[family ? 0 : sum(size)] int<lower=0, upper=E> left;   // each row's edges
  array[family ? 0 : sum(size)] int<lower=0, upper=E> right;
  real log_link_slopes;               // the sum of count * log g'(value) over exact values

  int<lower=1> P;                     // the family's parameters
  matrix[P, 2] domain;                // their ranges, which give the links: identity, log, logit
  int<lower=1, upper=3> L;            // formulas
  array[L] int<lower=0, upper=P> sets;  // the parameter that each sets; 0 for a hurdle at zero
  int<lower=-1, upper=1> direction;   // -1 where the location is a rate or its like
  int<lower=0, upper=1> per_shape;    // the gamma's rate is its shape over its mean

  #include regression/latent_data.stan

  int<lower=1> C;                     // the probabilities that are counted: without a bracketed
  vector[C] counts;                   // predictor the rows', and then the two sides of a hurdle
  array[Y ? C : 0] int terms;         // with one, the cells', each a sum of this many terms
  int<lower=0> Z;                     // a term's log is a sparse sum of log_p and log_weight
  vector[Z] signs;
  array[Z] int factors;
  array[sum(terms) + 1] int term_starts;

  int<lower=0> J;                     // the curve's knots; 0 for a named family
  vector[J] mean_curve;               // log Q' = mean_curve + basis * the parameters after sigma
  matrix[J, J ? P - 2 : 0] basis;
  int<lower=0, upper=1> heaped;       // values heap near edges, which moves the knots by
  matrix[heaped * K, heaped * (P - 2)] lumps;  // this times the same parameters

  int<lower=0> Q;                     // coefficients
  int<lower=0> T;                     // terms that vary by group; see regression/parameters.stan
  matrix[P + Q + T, 6] priors;        // family parameters, coefficients, the terms' sds
  int<lower=0, upper=1> use_prior;
  array[T] int bracket;
  array[T] int groups;
  array[T] int first_group;

  int<lower=1> N;                     // the design, sparse: R rows for each formula
  vector[N] entries;
  array[N] int columns;
  array[L * R + 1] int row_starts;
  vector[L * R] offsets;

  int<lower=0> F;                     // how many of the first P + Q are free
  int<lower=0> M;                     // see regression/whitening.stan
  int<lower=0> G;
  array[M] int last_terms;
  vector[F + sum(groups)] origin;
  vector[F + sum(groups)] slope;
  matrix[rows(origin) - M * G, rows(origin) - M * G] A;
  array[M] matrix[rows(A), G] B;
  array[M, M] vector[G] D;
  int<lower=0> H;                     // free sds, and correlations
  vector[H] hyper_origin;
  vector[H] hyper_scale;
}
transformed data {
  int U = sum(groups);
  int V = P + Q + T + (T * (T + 1)) %/% 2 - sum(bracket) + U;
  matrix[T, 6] sd_priors;
  for (t in 1:T) sd_priors[t] = priors[P + Q + t];
}
parameters {
  vector[F + U + H] z;
  vector[Y] latent_z;
}
model {
  vector[V] value;
  real log_p_prior;
  (value, log_p_prior) = regression_values(z, priors, sd_priors, bracket, groups, first_group,
      last_terms, origin, slope, A, B, D, hyper_origin, hyper_scale);
  if (use_prior) target += log_p_prior;

  vector[P] theta = head(value, P);
  vector[L * R] eta = offsets + csr_matrix_times_vector(
    L * R, Q + U, entries, columns, row_starts, append_row(segment(value, P + 1, Q), tail(value, U)));

  vector[sum(size)] log_p;
  if (family) {
    int first = 1;
    for (r in 1:R) {
      if (!size[r]) continue;
      for (l in 1:L) {
        int p = sets[l];
        if (!p) continue;
        real linear = eta[(l - 1) * R + r];
        theta[p] = bounded(l == 1 && direction < 0 ? -linear : linear, domain[p, 1], domain[p, 2]);
      }
      if (per_shape) theta[sets[1]] *= theta[1];
      int last = first + size[r] - 1;
      log_p[first:last] = log_bin_probs(family, lo[first:last], hi[first:last], theta);
      first = last + 1;
    }
  } else {
    vector[R] sigma = L > 1 && sets[2] ? exp(segment(eta, R + 1, R)) : rep_vector(theta[2], R);
    vector[J] log_slope;
    vector[K] edge = knots;
    if (heaped) edge += lumps * tail(theta, P - 2);
    vector[E] score;
    for (e in 1:E) score[e] = (edge[knot[e]] - eta[pattern[e]]) / sigma[pattern[e]];
    if (J) {
      log_slope = mean_curve + basis * tail(theta, P - 2);
      vector[J] height = curve_heights(log_slope);
      score = curve_scores(score, log_slope, height - height[9]);  // Q(0) = 0
    }
    log_p = scores_log_probs(score, left, right);
    for (k in 1:rows(log_p)) {  // an exact value's density is that of its score, times dz / dg
      int e = left[k];
      if (e && e == right[k]) {
        log_p[k] -= log(sigma[pattern[e]]) + (J ? curve_log_slope(score[e], log_slope) : 0);
      }
    }
  }
  vector[sets[L] ? 0 : R] zero_odds = tail(eta, sets[L] ? 0 : R);
  vector[2 * rows(zero_odds)] hurdle = log_inv_logit(append_row(zero_odds, -zero_odds));

  if (Y) {
    vector[Y] latent = latent_origin + latent_scale .* latent_z;
    latent ~ multi_normal_cholesky(latent_mean, latent_root);
    vector[sum(nodes)] log_weight = node_log_weights(latent, span, spans_before, open_end,
        piece, shifts, stretches, group_shift, rough_shift, nodes, place, log_rule);
    vector[sum(terms)] log_term = csr_matrix_times_vector(
      sum(terms), rows(log_p) + rows(hurdle) + rows(log_weight), signs, factors, term_starts,
      append_row(append_row(log_p, hurdle), log_weight));
    target += dot_product(counts, log_sums(log_term, terms));
  } else {
    target += dot_product(counts, append_row(log_p, hurdle));
  }
  target += log_link_slopes;
}
generated quantities {
  vector[V + Y] values;  // the groups' come last
  {
    vector[V] value = regression_values(z, priors, sd_priors, bracket, groups, first_group,
        last_terms, origin, slope, A, B, D, hyper_origin, hyper_scale).1;
    values = append_row(append_row(head(value, V - U), latent_origin + latent_scale .* latent_z),
                        tail(value, U));
  }
}
