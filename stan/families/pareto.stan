// P(X > x) = (x / minimum)^-shape from the minimum on.
vector pareto_bins(data vector lo, data vector hi, real shape, real minimum) {
  vector[rows(lo)] log_p;
  for (k in 1:rows(lo)) {
    if (misses_support(lo[k], hi[k], minimum)) {
      log_p[k] = negative_infinity();
      continue;
    }
    real start = fmax(lo[k], minimum);
    log_p[k] = -shape * log1p((start - minimum) / minimum);
    if (lo[k] == hi[k]) log_p[k] += log(shape / start);
    else if (!is_inf(hi[k])) log_p[k] += log1m_exp(-shape * log1p((hi[k] - start) / start));
  }
  return log_p;
}
