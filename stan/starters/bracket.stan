// A lognormal whose log median follows covariates, some known only by their brackets. Edit it; run:
// binstan fit FILE --formula '~ log(bracket(income)) + age' --stan THIS_FILE
functions {
  #include regression/lognormal_bin.stan

  #include regression/latent.stan
}
data {
  int<lower=1> K;             // cells: rows with the same covariates, brackets and bin
  vector[K] lo;               // lower edges; -inf or 0 for an open bottom
  vector[K] hi;               // upper edges; inf for an open top, equal to lo for an exact value
  vector<lower=0>[K] counts;
  real log_center;            // rough mean of the log values, worked out from the table
  real lower_limit;           // the range that could be recorded; infinite without truncation
  real upper_limit;
  int use_prior;              // 0 under --method mle

  #include regression/latent_data.stan

  array[K] int<lower=1> terms;  // each cell is a sum of terms: one for each value of its predictors
  array[sum(terms)] int<lower=1, upper=K> cell;
  int<lower=1> D;               // bracketed predictors, and each term's node for each of them
  array[sum(terms), D] int<lower=1, upper=sum(nodes)> node;
  int<lower=1> P;               // the formula's design matrix and offsets, a row for each term
  matrix[sum(terms), P] X;
  vector[sum(terms)] offsets;
}
transformed data {
  int N = sum(terms);
  // Coefficients in these coordinates are nearly uncorrelated, whatever the covariates' units.
  vector[N] root_share = sqrt(counts[cell] ./ to_vector(terms[cell]) / sum(counts));
  matrix[P, P] R = qr_thin_R(diag_pre_multiply(root_share, X));
  vector[P] level = qr_thin_Q(diag_pre_multiply(root_share, X))'
                    * (root_share .* (log_center - offsets));
}
parameters {
  vector[P] theta;
  real<lower=0> sigma;
  vector<offset=latent_origin, multiplier=latent_scale>[Y] latent;
}
transformed parameters {
  vector[P] b = R \ (level + theta);  // binstan names a vector b by the formula's terms
  vector[K] log_p_brackets;           // log P(the predictors' brackets | the other covariates)
  vector[K] log_p;                    // log P(the outcome's bin | all that is known)
  {
    vector[N] mu = offsets + X * b;
    vector[sum(nodes)] log_weight = node_log_weights(latent, span, spans_before, open_end,
        piece, shifts, stretches, group_shift, rough_shift, nodes, place, log_rule);
    vector[N] log_p_x;
    vector[N] log_p_y;
    for (n in 1:N) {
      log_p_x[n] = sum(log_weight[node[n]]);
      log_p_y[n] = log_bin(lo[cell[n]], hi[cell[n]], mu[n], sigma)
                   - log_bin(lower_limit, upper_limit, mu[n], sigma);
    }
    log_p_brackets = log_sums(log_p_x, terms);
    log_p = log_sums(log_p_x + log_p_y, terms) - log_p_brackets;
  }
  real lprior = normal_lpdf(theta | 0, 5) + lognormal_lpdf(sigma | 0, 2);
}
model {
  if (use_prior) target += lprior;
  latent ~ multi_normal_cholesky(latent_mean, latent_root);
  target += dot_product(counts, log_p_brackets + log_p);
}
