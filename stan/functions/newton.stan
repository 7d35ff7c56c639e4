// Newton's method on log_posterior, which the including program defines.
// Derivatives are finite differences in coordinates where the posterior is near a standard
// normal, so one step size suits any units and any counts.

// The mode, and a square root of the covariance there. `unit` is a large step in each parameter.
tuple(vector, matrix) find_mode(vector start, matrix start_scale, vector unit, int flexible,
                                int family, data matrix priors,
                                data vector lo, data vector hi, data vector counts) {
  int D = rows(start);
  real h = 0.1;
  vector[D] u = start;
  matrix[D, D] scale = start_scale;
  real peak = log_posterior(u, flexible, family, priors, lo, hi, counts);

  for (iteration in 1:300) {
    vector[D] slope;
    matrix[D, D] bend;  // minus the Hessian
    for (i in 1:D) {
      for (j in reverse(linspaced_int_array(i, 1, i))) {
        vector[D] nudge = h * (i == j ? col(scale, i) : col(scale, i) + col(scale, j));
        real up = log_posterior(u + nudge, flexible, family, priors, lo, hi, counts);
        real down = log_posterior(u - nudge, flexible, family, priors, lo, hi, counts);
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
      real tried = log_posterior(u + move, flexible, family, priors, lo, hi, counts);
      if (tried > peak) {
        u += move;
        peak = tried;
        break;
      }
      move /= 2;
    }
  }
  return (u, scale);
}
