// The curve model: some smooth rising function Q turns a standard normal z into the values.
//
//   g(value) = Q(z)            g is a log, a logit or an asinh, as the values' limits require
//   log Q'   = the mean curve of a kind of quantity + a level + tails + a smooth process + lumps
//   counts   ~ multinomial(Phi(z at each row's upper edge) - Phi(z at its lower edge))
//
// The counts see Q only through y: the logs of the gaps between the z of neighbouring knots, the
// z of the middle knot, and the log odds of any cell that has a share of its own. With the
// process integrated out, y is a mixture of normals, with a component for each kind of quantity
// and each setting of the process. Generated quantities draw the rest of the curve given y.
functions {
  #include functions/intervals.stan
  #include functions/normal_tails.stan
  #include functions/proposals.stan
  #include curve/likelihood.stan
  #include curve/prior.stan
  #include curve/approximation.stan
  #include curve/values.stan
  #include curve/figures.stan
  #include curve/known.stan
}
data {
  int<lower=2> K;                      // cells of the curve, between and beyond the knots
  int<lower=0> A;                      // cells with a share of their own: point masses, losses
  vector[K - 1] knots;
  int<lower=1, upper=K - 1> middle;    // the knot nearest the median
  array[K + A] int order;              // all the cells, from the lowest values to the highest
  int<lower=0> R;                      // rows, each a run of cells in that order
  array[R] int first;
  array[R] int last;
  vector<lower=0>[R] counts;

  vector[K - 1 + A] pilot;             // y at the table's smoothed shares
  int<lower=K> G;                      // segments, which divide the curve's cells
  vector[G + 1] grid;                  // their ends in z, at the pilot
  array[K + 1] int first_segment;      // of each cell

  int<lower=1> C;                      // kinds of quantity
  array[C] vector[4] link;             // see curve/values.stan
  array[C] vector[G] mean_curve;
  array[C] vector[G] freedom;          // under 1 where the curve is known, next to a limit
  vector[4] process;                   // see curve/prior.stan
  int<lower=1> S;                      // settings of the process
  vector[S] amplitude;
  vector[S] lumps;
  matrix[C, S] log_weight_prior;
  vector[2] log_loss;                  // mean and sd of the log of the mean loss in an open bin

  int<lower=0> J;                      // known figures; see curve/known.stan
  array[J] int known_kind;
  matrix[J, 6] known;
  matrix[J, J] known_errors;
  matrix[J, K + A] known_shares;
  array[G + A, 2] int places;
  matrix[G + A, 6] pieces;

  int<lower=0, upper=1> use_prior;
  int<lower=0> effort;                 // see functions/proposals.stan
  int<lower=0, upper=1> whole_curve;   // 1: the curve between the knots is a parameter too
}
transformed data {
  int D = K - 1 + A;
  int N = D + G + 1 + J;               // standard normals in one draw: y, curve, loss, figures
  tuple(int, array[K + A] int, array[R] int, array[R] int, vector[R]) table
    = (middle, order, first, last, counts);

  // The prior of y, and of log Q' given y.
  matrix[K - 2, G] window = cell_windows(grid, first_segment);
  array[C] vector[D] y_mean;
  array[C] tuple(vector[D], vector[G], vector[K - 1], vector[4], vector[G]) of_kind;
  for (c in 1:C) {
    vector[K - 1] t = to_scale(knots, link[c]);
    y_mean[c] = zeros_vector(D);
    if (K > 2) y_mean[c, 1:K - 2] = log(t[2:] - t[:K - 2]) - log(window * exp(mean_curve[c]));
    of_kind[c] = (y_mean[c], mean_curve[c], t, link[c], freedom[c]);
  }
  matrix[G, G] smooth = smooth_covariance(grid, process);
  matrix[G, G] common = common_covariance(grid, process);
  array[S] matrix[D, D] y_whitener;
  {
    matrix[K - 2, K - 2] smooth_part = window * smooth * window';
    matrix[K - 2, K - 2] common_part = window * common * window';
    vector[D + 1] share = exp(cell_log_shares(pilot, middle, K));
    matrix[D + 1, D + 1] y_slopes
      = inverse(append_col(share_slopes(pilot, middle, K), ones_vector(D + 1)));
    for (s in 1:S) {
      matrix[D, D] covariance = y_covariance(square(amplitude[s]) * smooth_part + common_part,
                                             lumps[s], share, y_slopes[:K - 2]);
      y_whitener[s] = mdivide_left_tri_low(cholesky_decompose(covariance), identity_matrix(D));
    }
  }

  // A normal approximation of each component's posterior sets the coordinates for sampling.
  array[C, S] vector[D] centre;
  array[S] matrix[D, D] scale;
  matrix[C, S] log_mass;
  tuple(vector[D], matrix[D, D]) at_pilot = score_and_information(pilot, table, K);
  for (s in 1:S) {
    (centre[:, s], scale[s], log_mass[:, s]) = approximate(
      pilot, at_pilot, y_mean, y_whitener[s], log_weight_prior[:, s], use_prior, table, K);
  }

  array[S] tuple(vector[G], matrix[G, D], matrix[G, G]) given_y;
  tuple(array[J] int, matrix[J, 6], matrix[J, J], matrix[J, K + A], array[G + A, 2] int,
        matrix[G + A, 6]) figures = (known_kind, known, known_errors, known_shares, places, pieces);
  array[C, S] matrix[N, J] directions;
  matrix[C, S] log_known = rep_matrix(0, C, S);
  tuple(int, array[K + 1] int, vector[G], vector[2]) cells
    = (middle, first_segment, grid[2:] - grid[:G], log_loss);
  {
    real negligible = max(log_mass) - 9;
    for (s in 1:S) {
      if (max(log_mass[:, s]) > negligible) {
        given_y[s] = curve_given_y(square(amplitude[s]) * smooth + common, lumps[s],
                                   window, y_whitener[s], grid);
      }
      for (c in 1:C) {
        if (!(log_mass[c, s] > negligible)) log_mass[c, s] = negative_infinity();
        else if (J > 0) {
          (directions[c, s], log_known[c, s]) = linearise(
            N, centre[c, s], scale[s], of_kind[c], given_y[s], cells, figures);
        }
      }
    }
  }
  real log_offset_ = log_sum_exp(log_mass + log_known);
  vector[C * S] log_chance = to_vector(log_mass + log_known) - log_offset_;
  vector[C * S + 1] levels = choice_levels(log_chance);
  // What the log posterior adds to a component's prior and likelihood, in those coordinates.
  matrix[C, S] log_rest = log_weight_prior - log_mass;
  for (s in 1:S) log_rest[:, s] += sum(log(diagonal(scale[s])) + log(diagonal(y_whitener[s])));

  int tries = 1;
  if (effort) {
    vector[100] log_ratio;
    for (i in 1:100) {
      int pick = choose_by(std_normal_rng(), levels);
      int c = (pick - 1) % C + 1;
      int s = (pick - 1) %/% C + 1;
      vector[D] u = student_rng(D);
      vector[D] y = centre[c, s] + scale[s] * u;
      log_ratio[i] = log_rest[c, s] + y_log_prior(y, y_mean[c], y_whitener[s])
                     + table_log_lik(y, table, K) - student_log_density(u);
    }
    tries = tries_for(log_ratio, effort);
  }
}
parameters {
  vector[effort ? 0 : 1 + D + whole_curve * (N - D)] z;  // z[1] picks the component
}
model {
  if (!effort) {
    int pick = choose_by(z[1], levels);
    int c = (pick - 1) % C + 1;
    int s = (pick - 1) %/% C + 1;
    vector[D] y = centre[c, s] + scale[s] * z[2:D + 1];

    if (use_prior) target += log_rest[c, s] + y_log_prior(y, y_mean[c], y_whitener[s]);
    target += table_log_lik(y, table, K);
    target += -0.5 * (square(z[1]) + dot_self(tail(z, rows(z) - D - 1)));
  }
}
generated quantities {
  int kind;
  vector[K + A] share;
  vector[G + 1] node;           // the values at the ends of the segments
  real mean_loss;
  real log_prior;
  real unmet = 0;               // how far the known figures are missed
  real log_weight = negative_infinity();
  real log_offset = log_offset_;
  {
    vector[N] noise = append_row(zeros_vector(D), to_vector(normal_rng(zeros_vector(N - D), 1)));
    int pick = 0;
    if (!effort) {
      pick = choose_by(z[1], levels);
      noise[:rows(z) - 1] = z[2:];
    }
    for (i in 1:(effort ? tries : 0)) {
      int tried = choose_by(std_normal_rng(), levels);
      int c = (tried - 1) % C + 1;
      int s = (tried - 1) %/% C + 1;
      vector[D] u = student_rng(D);
      vector[D] y = centre[c, s] + scale[s] * u;
      real log_ratio = log_rest[c, s] + y_log_prior(y, y_mean[c], y_whitener[s])
                       + table_log_lik(y, table, K) - student_log_density(u);
      int keep;
      (log_weight, keep) = weigh_rng(log_weight, log_ratio - log(tries));
      if (keep || i == 1) {
        pick = tried;
        noise[:D] = u;
      }
    }
    kind = (pick - 1) % C + 1;
    int s = (pick - 1) %/% C + 1;
    if (J > 0) {
      (noise, unmet) = meet_known(noise, directions[kind, s], centre[kind, s], scale[s],
                                  of_kind[kind], given_y[s], cells, figures);
    }
    vector[D] y = centre[kind, s] + scale[s] * noise[:D];
    (share, node, mean_loss) = whole_distribution(y, noise[D + 1:], of_kind[kind], given_y[s],
                                                  cells);
    log_prior = log_weight_prior[kind, s] + y_log_prior(y, y_mean[kind], y_whitener[s])
                + sum(log(diagonal(y_whitener[s])));
  }
}
