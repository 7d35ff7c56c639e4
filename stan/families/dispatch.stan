#include functions/intervals.stan
#include functions/quadrature.stan
#include functions/normal_tails.stan
#include functions/burr.stan
#include functions/incomplete_gamma.stan
#include functions/incomplete_beta.stan
#include functions/counts.stan

#include families/normal.stan
#include families/lognormal.stan
#include families/exponential.stan
#include families/gamma.stan
#include families/weibull.stan
#include families/loglogistic.stan
#include families/pareto.stan
#include families/lomax.stan
#include families/dagum.stan
#include families/singh-maddala.stan
#include families/gb2.stan
#include families/poisson.stan
#include families/negbin.stan
#include families/binomial.stan
#include families/zi-poisson.stan
#include families/zi-negbin.stan

// Python reads the family ids from these lines.
vector family_bins(int family, data vector lo, data vector hi, vector theta) {
  if (family == 1) return normal_bins(lo, hi, theta[1], theta[2]);
  if (family == 2) return lognormal_bins(lo, hi, theta[1], theta[2]);
  if (family == 3) return exponential_bins(lo, hi, theta[1]);
  if (family == 4) return gamma_bins(lo, hi, theta[1], theta[2]);
  if (family == 5) return weibull_bins(lo, hi, theta[1], theta[2]);
  if (family == 6) return loglogistic_bins(lo, hi, theta[1], theta[2]);
  if (family == 7) return pareto_bins(lo, hi, theta[1], theta[2]);
  if (family == 8) return lomax_bins(lo, hi, theta[1], theta[2]);
  if (family == 9) return dagum_bins(lo, hi, theta[1], theta[2], theta[3]);
  if (family == 10) return singh_maddala_bins(lo, hi, theta[1], theta[2], theta[3]);
  if (family == 11) return gb2_bins(lo, hi, theta[1], theta[2], theta[3], theta[4]);
  if (family == 12) return poisson_bins(lo, hi, theta[1]);
  if (family == 13) return negbin_bins(lo, hi, theta[1], theta[2]);
  if (family == 14) return binomial_bins(lo, hi, theta[1], theta[2]);
  if (family == 15) return zi_poisson_bins(lo, hi, theta[1], theta[2]);
  if (family == 16) return zi_negbin_bins(lo, hi, theta[1], theta[2], theta[3]);
  reject("Unknown family id ", family);
}

vector plain_vector(vector x) {
  return x;
}

/**
 * Log probability of each bin, with theta on the natural scale.
 *
 * Continuous families give log P(lo < X <= hi), or the log density where lo == hi. Count families
 * give log P(lo <= X <= hi). Bins may be open, overlap or leave gaps.
 */
vector log_bin_probs(int family, data vector lo, data vector hi, vector theta) {
  // In C++ each kind of slice is its own type, for which every family would be compiled again.
  return family_bins(family, plain_vector(lo), plain_vector(hi), theta);
}
