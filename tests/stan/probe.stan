// Exposes log_bin_probs for many cases at once. Case c covers the next bins[c] entries of lo and hi.
functions {
  #include families/dispatch.stan
}
data {
  int C;
  int N;
  array[C] int family;
  array[C] int bins;
  array[C] vector[4] theta;
  vector[N] lo;
  vector[N] hi;
  array[C] int chosen;  // the bin of each case that enters the target
}
transformed data {
  array[C] int last = cumulative_sum(bins);
}
parameters {
  array[C] vector[4] shift;  // zero in the tests; each case has its own, and so its own gradient
}
model {
  for (c in 1:C) {
    int first = last[c] - bins[c] + 1;
    target += log_bin_probs(family[c], lo[first:last[c]], hi[first:last[c]],
                            theta[c] + shift[c])[chosen[c]];
  }
}
generated quantities {
  vector[N] log_p;
  for (c in 1:C) {
    int first = last[c] - bins[c] + 1;
    log_p[first:last[c]] = log_bin_probs(family[c], lo[first:last[c]], hi[first:last[c]], theta[c]);
  }
}
