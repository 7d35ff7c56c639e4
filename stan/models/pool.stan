// Tables that borrow strength from each other: a heteroskedastic ordered probit with free tails.
//
//   cut      = an increasing function of the value, with the shape and the heaps of all the tables
//   theta    = (location, log spread, lower tail, upper tail, log roughness) of one table
//   theta    ~ multi_student_t(intercept + effects of covariates and groups, a learned covariance)
//   P(value < edge) = Phi(the normal score that theta gives to the edge's cut)
//   shares   ~ dirichlet(concentration * those smooth shares)
//   counts   ~ multinomial(shares)
//
// The shares integrate out. All tables' cells lie in one vector, and so do the edges between them.
// binstan reads `theta`, `coefficients`, `effects`, `share` and `distance`, and reports any
// variable that you add. The offsets and multipliers change only how fast the sampler moves.
functions {
  #include curve/dirichlet.stan
  #include pool/tables.stan
}
data {
  int<lower=0> T, N;                      // tables, and all their cells
  array[T + 1] int first_cell;            // of each table, and one past the last
  vector<lower=0>[N] counts;
  array[N] int lower_edge, upper_edge;    // of each cell; the last two stand for the limits
  array[N - T] int table_of;              // each edge
  vector[N - T] edges;                    // as logs or the like, in units of the whole set's spread
  int<lower=2> M;
  vector[M] knots;                        // between which `cut` is straight
  array[N - T] int knot_of;               // each edge: the one under it

  int<lower=0> P, B, L;                   // covariates, groupings, and the groups of them all
  matrix[T, P] covariates;                // uncorrelated, with a mean of 0 and a variance of 1
  array[L] int grouping;                  // of each group
  array[B, T] int group;                  // of each table
  array[B] vector[T] exposure;            // to its group's effect: 1, or the covariate of a slope

  matrix[T, 5] guess, precision;          // roughly what its counts alone say of each theta
  matrix[L, 5] group_precision;           // and of each group's effect
}
transformed data {
  row_vector[5] usual_theta = [0, 0, 0, 0, -3.5];
  row_vector[5] usual_scale = [0.2, 0.07, 0.07, 0.07, 0.35];  // of the differences in theta
  row_vector[5] scale_sd = [1.3, 0.8, 0.7, 0.7, 0.5];
  real least_roughness = 0.015;           // no table follows its smooth shares more closely
}
parameters {
  vector[M - 2] bend;                     // of `cut`: the change in its log slope at each knot
  real<lower=0> bend_scale;
  row_vector<offset=usual_theta>[5] intercept;
  matrix[P, 5] coefficients;
  row_vector<lower=0>[5] table_scale;
  matrix<lower=0>[B, 5] group_scale;
  cholesky_factor_corr[5] root;
  matrix<multiplier=inv_sqrt(group_precision + inv_square(group_scale[grouping]))>[L, 5] effects;
  matrix<offset=shrunk(guess, precision, table_scale,
                       centres(intercept, covariates * coefficients, effects, group, exposure)),
         multiplier=inv_sqrt(precision + rep_matrix(inv_square(table_scale), T))>[T, 5] theta;
}
transformed parameters {
  vector[T] distance = squared_distances(
      theta - centres(intercept, covariates * coefficients, effects, group, exposure),
      table_scale, root);
  vector[T] concentration = inv(square(least_roughness) + exp(2 * theta[:, 5]));
  vector[N] smooth = smooth_shares(cuts(edges, knots, knot_of, bend), theta, table_of, lower_edge,
                                   upper_edge);
  vector[N] expected = smooth;            // what the tables should show: edit this for misreporting
}
model {
  bend ~ student_t(3, 0, bend_scale);
  bend_scale ~ lognormal(-2, 0.7);
  intercept ~ normal(usual_theta, [2, 1.5, 0.1, 0.1, 1]);
  for (p in 1:P) coefficients[p] ~ student_t(4, 0, 3 * usual_scale);
  table_scale ~ lognormal(log(usual_scale), scale_sd);
  for (b in 1:B) group_scale[b] ~ lognormal(log(usual_scale), scale_sd);
  root ~ lkj_corr_cholesky(3);

  for (l in 1:L) {
    row_vector[5] scale = group_scale[grouping[l]];
    target += student_lpdf(squared_distances(effects[l:l], scale, root) | scale, root);
  }
  target += student_lpdf(distance | table_scale, root);
  for (t in 1:T) {
    int a = first_cell[t], b = first_cell[t + 1] - 1;
    target += dirichlet_counts_lpdf(counts[a:b] | concentration[t] * expected[a:b]);
  }
}
generated quantities {
  vector[N] share;                        // of each cell in its table's population
  for (t in 1:T) {
    int a = first_cell[t], b = first_cell[t + 1] - 1;
    vector[b - a + 1] lump = concentration[t] * expected[a:b] + counts[a:b];
    share[a:b] = shares(gentle_lumps_rng(lump) .* smooth[a:b] ./ expected[a:b]);
  }
}
