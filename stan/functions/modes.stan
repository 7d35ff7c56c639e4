// The modes of log_posterior, which the including program defines, and a mixture of Student t
// distributions around them. The arguments priors, family, lo, hi and counts are passed on to it.

/**
 * Newton's method. Derivatives are finite differences in coordinates where the posterior is near
 * a standard normal, so one step size suits any units and any counts.
 *
 * @param start Unconstrained parameters
 * @param unit A large step in each
 * @return The mode, and the Cholesky factor of the covariance there
 */
tuple(vector, matrix) find_mode(vector start, vector unit, data matrix priors, int family,
                                data vector lo, data vector hi, data vector counts) {
  int D = rows(start);
  real h = 0.1;
  vector[D] u = start;
  matrix[D, D] scale = diag_matrix(unit) * fmin(0.3, inv_sqrt(sum(counts)));
  real peak = log_posterior(u, priors, 1, family, lo, hi, counts);

  for (iteration in 1:300) {
    vector[D] slope;
    matrix[D, D] bend;  // minus the Hessian
    for (i in 1:D) {
      for (j in reverse(linspaced_int_array(i, 1, i))) {
        vector[D] nudge = h * (i == j ? col(scale, i) : col(scale, i) + col(scale, j));
        real up = log_posterior(u + nudge, priors, 1, family, lo, hi, counts);
        real down = log_posterior(u - nudge, priors, 1, family, lo, hi, counts);
        real along = (2 * peak - up - down) / h^2;
        if (i == j) slope[i] = (up - down) / (2 * h);
        bend[i, j] = i == j ? along : (along - bend[i, i] - bend[j, j]) / 2;
        bend[j, i] = bend[i, j];
      }
    }
    if (is_nan(sum(bend)) || is_inf(sum(bend))) {
      scale /= 4;
      continue;
    }
    tuple(matrix[D, D], vector[D]) axes = eigendecompose_sym(bend);
    vector[D] curvature = fmax(abs(axes.2), 0.04);
    matrix[D, D] rescale = diag_post_multiply(axes.1, inv_sqrt(curvature));
    vector[D] distance = rescale' * slope;  // to the mode, in posterior sds
    scale *= rescale;
    if (dot_self(distance) < 1e-3 && max(abs(log(curvature))) < 0.7) break;

    vector[D] move = scale * distance;
    move /= fmax(1, max(abs(move ./ unit)));
    for (halving in 1:12) {
      real tried = log_posterior(u + move, priors, 1, family, lo, hi, counts);
      if (tried > peak) {
        u += move;
        peak = tried;
        break;
      }
      move /= 2;
    }
  }
  return (u, qr_thin_R(scale')');
}

/**
 * @param centre, scale Each mode, and the Cholesky factor of the spread around it
 * @param chance The probability of each
 */
vector proposal_rng(array[] vector centre, array[] matrix scale, vector chance) {
  int m = rows(chance) > 1 ? categorical_rng(chance) : 1;
  return centre[m] + scale[m] * student_rng(rows(centre[m]));
}

/**
 * What proposal_log_densities needs of each mode.
 *
 * @param centre, scale, chance As in proposal_rng
 * @return The centres, the inverse scales, and the log of each chance over its scale's volume
 */
tuple(array[] vector, array[] matrix, vector) standardised(array[] vector centre,
                                                           array[] matrix scale, vector chance) {
  int D = rows(centre[1]);
  array[rows(chance)] matrix[D, D] whitener;
  vector[rows(chance)] log_height;
  for (m in 1:rows(chance)) {
    whitener[m] = mdivide_left_tri_low(scale[m], identity_matrix(D));
    log_height[m] = log(chance[m]) - sum(log(diagonal(scale[m])));
  }
  return (centre, whitener, log_height);
}

/**
 * The proposal's log density in parts: a row for each mode, and a column for each relabelling.
 *
 * @param same The relabellings of some unconstrained parameters
 * @param modes From standardised
 */
matrix proposal_log_densities(array[] vector same,
                              tuple(array[] vector, array[] matrix, vector) modes) {
  matrix[rows(modes.3), size(same)] log_q;
  for (m in 1:rows(log_q)) {
    for (i in 1:size(same)) {
      log_q[m, i] = modes.3[m] > -1e300
        ? modes.3[m] + student_log_density(modes.2[m] * (same[i] - modes.1[m])) : -1e300;
    }
  }
  return log_q;
}

/**
 * Each mode's share of the proposal's density.
 *
 * @param log_q From proposal_log_densities
 */
vector mode_shares(matrix log_q) {
  return exp(log_q - log_sum_exp(log_q)) * ones_vector(cols(log_q));
}

/**
 * Find the distinct modes, then move each t distribution to the mean and covariance of weighted
 * draws, as far as those can be trusted. Where that is not enough, as along a curved ridge, spare
 * ones start again at some of those draws.
 *
 * @param starts Where to look for modes
 * @param unit A large step in each parameter
 * @param effort See functions/proposals.stan
 * @return The arguments of proposal_rng, likeliest first, and the number of tries for a draw
 */
tuple(array[] vector, array[] matrix, vector, int) approximate_rng(
    array[] vector starts, vector unit, int effort, data matrix priors, int family,
    data vector lo, data vector hi, data vector counts) {
  int S = size(starts);
  int D = rows(unit);
  array[S] vector[D] centre;
  array[S] matrix[D, D] scale;
  vector[S] log_mass;
  for (m in 1:S) {
    (centre[m], scale[m]) = find_mode(starts[m], unit, priors, family, lo, hi, counts);
    log_mass[m] = log_posterior(centre[m], priors, 1, family, lo, hi, counts)
                  + sum(log(diagonal(scale[m])));
    for (same in relabellings(centre[m])) {
      for (seen in 1:m - 1) {
        if (norm2(mdivide_left_tri_low(scale[seen], same - centre[seen])) < 1
            && log_mass[seen] > -1e300) log_mass[m] = -1e300;
      }
    }
  }
  vector[S] chance = softmax(usable(log_mass));
  for (m in 1:S) chance[m] *= chance[m] > 1e-4;
  chance /= sum(chance);

  int N = 100 * D * (effort > 1 ? 4 : 1);
  int orders = size(relabellings(centre[1]));
  vector[N] log_ratio;
  vector[D] wide_centre;
  matrix[D, D] wide_covariance = rep_matrix(0, D, D);
  for (pass in 1:(effort > 1 ? 7 : 4)) {
    matrix[D, N] u;
    matrix[S, N] part;
    tuple(array[S] vector[D], array[S] matrix[D, D], vector[S]) modes
      = standardised(centre, scale, chance);
    for (i in 1:N) {
      array[orders] vector[D] same = relabellings(proposal_rng(centre, scale, chance));
      matrix[S, orders] log_q = proposal_log_densities(same, modes);
      vector[D] nearest = same[(sort_indices_desc(to_vector(log_q))[1] - 1) %/% S + 1];
      u[:, i] = nearest;
      part[:, i] = mode_shares(log_q);
      log_ratio[i] = log_posterior(nearest, priors, 1, family, lo, hi, counts) - log_sum_exp(log_q);
    }
    vector[N] weight = softmax(usable(log_ratio));
    if (N * dot_self(weight) < 1.25) break;
    real trust = 1 / (1 + 10 * dot_self(weight));
    chance += trust * (part * weight - chance);
    for (m in 1:S) {
      vector[N] own = part[m]' .* weight;
      if (!(sum(own) > 1e-4)) continue;
      own /= sum(own);
      trust = 1 / (1 + 5 * D * dot_self(own));
      centre[m] += trust * (u * own - centre[m]);
      matrix[D, N] apart = mdivide_left_tri_low(scale[m], u - rep_matrix(centre[m], N));
      scale[m] *= cholesky_decompose(add_diag(
        trust * tcrossprod(diag_post_multiply(apart, sqrt(own))), 1 - trust));
    }
    if (effort > 1 && pass <= 2) {
      array[S] int ranked = sort_indices_desc(chance);
      for (m in ranked[max(2, S - 2):]) {
        if (chance[m] > 0.01) continue;
        centre[m] = u[:, categorical_rng(weight)];
        scale[m] = scale[ranked[1]];
        chance[m] = 0.1;
      }
      chance /= sum(chance);
    }
    wide_centre = u * weight;
    wide_covariance = tcrossprod(diag_post_multiply(u - rep_matrix(wide_centre, N), sqrt(weight)));
  }
  if (effort && S > 1 && max(wide_covariance) > 0) {  // one wide one guards against heavy weights
    int m = sort_indices_asc(chance)[1];
    centre[m] = wide_centre;
    scale[m] = cholesky_decompose(2 * wide_covariance
                                  + tcrossprod(scale[sort_indices_desc(chance)[1]]));
    chance[m] = 0.25;
  }
  array[S] int best = sort_indices_desc(chance);
  int tries = min(tries_for(log_ratio, effort), 1000 %/% orders);
  return (centre[best], scale[best], chance[best] / sum(chance), tries);
}
