// For each of several models of one table: find the posterior's mode and curvature, then give
// its log density at draws around the mode. All in one process, with no gradients to record.
// The models are those of parametric.stan and flexible.stan.
functions {
  #include families/dispatch.stan
  #include functions/priors.stan
  #include functions/likelihood.stan

  // A flexible model's density is in the coordinates of flexible.stan, without the funnel.
  real log_posterior(vector u, int flexible, int family, data matrix priors,
                     data vector lo, data vector hi, data vector counts) {
    vector[5] theta = constrain(u, priors);
    // Nothing catches an exception here, so draws that overflow never reach a family.
    for (i in 1:5) {
      int inside = theta[i] > priors[i, 5] && theta[i] < priors[i, 6];
      if (!inside || abs(theta[i]) > 1e150) return negative_infinity();
    }
    vector[rows(counts)] log_p = recorded_log_probs(family, lo, hi, theta);
    if (is_nan(sum(log_p)) || max(log_p) > 700) return negative_infinity();
    real lp = log_prior(u, theta, priors);
    if (!flexible) return lp + table_log_lik(counts, log_p);
    return lp + flexible_log_lik(counts, log_p, theta[5])
           + (rows(u) - (priors[5, 1] != 0)) * log(blur(theta[5], sum(counts)));
  }

  #include functions/newton.stan
}
data {
  int<lower=1> K;
  vector[K + 1] lo;
  vector[K + 1] hi;
  vector<lower=0>[K] counts;
  int<lower=0, upper=1> flexible;
  int<lower=0, upper=1> search;     // 0: take the start as it is
  int<lower=1> M;                   // models; vectors and matrices are padded to 5
  array[M] int family;
  array[M] matrix[5, 6] priors;
  array[M] int<lower=1, upper=5> D;
  array[M] vector[5] start;
  array[M] matrix[5, 5] start_scale;
  array[M] vector[5] unit;
  array[M] int<lower=0> draws;
  int<lower=0> Z;
  vector[Z] z;                      // standardised draws, one after another
}
generated quantities {
  array[M] vector[5] origin = start;
  array[M] matrix[5, 5] scale = start_scale;
  vector[sum(draws)] lp;
  {
    real n = sum(counts);
    int done = 0;
    int used = 0;
    for (m in 1:M) {
      int d = D[m];
      int F = flexible * (d - (priors[m, 5, 1] != 0));
      vector[d] middle = start[m, 1:d];
      matrix[d, d] root = start_scale[m, 1:d, 1:d];
      if (search) {
        (middle, root) = find_mode(middle, root, unit[m, 1:d], flexible, family[m], priors[m],
                                   lo, hi, counts);
        origin[m, 1:d] = middle;
        scale[m, 1:d, 1:d] = root;
      }
      real blur_at_origin = blur(constrain(middle, priors[m])[5], n);
      for (i in 1:draws[m]) {
        vector[d] u = middle + root * segment(z, used + 1, d);
        if (F > 0) {
          real widen = blur(constrain(u, priors[m])[5], n) / blur_at_origin;
          u[1:F] = middle[1:F] + widen * (u[1:F] - middle[1:F]);
        }
        done += 1;
        used += d;
        lp[done] = log_posterior(u, flexible, family[m], priors[m], lo, hi, counts);
      }
    }
  }
}
