// The two likelihoods of a table. Both leave out the multinomial constant.

// Log probabilities of the bins, given that a value could be recorded at all.
// The last entry of lo and hi is that recordable range; untruncated, its log probability is 0.
vector recorded_log_probs(int family, data vector lo, data vector hi, vector theta) {
  int K = rows(lo) - 1;
  vector[K + 1] log_p = log_bin_probs(family, lo, hi, theta);
  return head(log_p, K) - log_p[K + 1];
}

// counts ~ multinomial(p)
real table_log_lik(data vector counts, vector log_p) {
  real lp = 0;
  for (k in 1:rows(counts)) {
    if (counts[k] > 0) lp += counts[k] * log_p[k];  // 0 * -inf would be NaN
  }
  return lp;
}

// q ~ dirichlet(kappa * p) and counts ~ multinomial(q), with q integrated out.
// Up to a constant of the table; lbeta keeps its digits where differences of lgamma lose them.
real flexible_log_lik(data vector counts, vector log_p, real kappa) {
  real lp = lbeta(kappa, sum(counts));
  real log_kappa = log(kappa);
  for (k in 1:rows(counts)) {
    if (counts[k] > 0) {
      real log_alpha = log_kappa + log_p[k];
      lp += log_alpha > -40 ? -lbeta(exp(log_alpha), counts[k]) : log_alpha;
    }
  }
  return lp;
}

// The posterior sd of the family's parameters is proportional to this.
// Scaling them by it removes the funnel between them and kappa.
real blur(real kappa, data real n) {
  return sqrt(1 / n + 1 / (kappa + 10));
}
