// A predictor that is known only by its bracket. Given the other covariates, it follows an ordered
// probit: P(x <= v) = Phi(h(v) - shift). The brackets' edges cut its range into pieces, on each of
// which h is linear in log v. The covariates set the shift, and stretch h. It also bends as
// the shift grows, because shifted values carry their shape along the pieces. Inside a piece, the
// density is tilted towards one end, as a heap or a steep fall that no bracket shows would do.
//
// The outcome's likelihood is summed over nodes in each piece that the bracket covers, by
// Gauss-Legendre quadrature.

/**
 * The log probability that each node stands for. Those of one integral sum to that of its piece.
 *
 * @param latent Each piece's log slope of h, bend and tilt; the coefficients of shift and stretch
 * @param span, spans_before, open_end Of the pieces; see latent_data.stan
 * @param piece, shifts, stretches, group_shift, rough_shift, nodes Of the integrals
 * @param place, log_rule Of the nodes
 */
vector node_log_weights(
    vector latent, data vector span, data matrix spans_before, data matrix open_end,
    array[] int piece, data matrix shifts, data matrix stretches, data vector group_shift,
    data vector rough_shift, array[] int nodes, data vector place, data vector log_rule) {
  int S = rows(span);
  vector[S] log_slope = head(latent, S);
  vector[S] bend = segment(latent, S + 1, S);
  vector[S] tilt = segment(latent, 2 * S + 1, S);
  vector[size(piece)] shift = group_shift + shifts * segment(latent, 3 * S + 1, cols(shifts));
  vector[size(piece)] stretch = stretches * tail(latent, cols(stretches));

  vector[rows(place)] log_weight;
  int last = 0;
  for (i in 1:size(piece)) {
    int p = piece[i];
    vector[S] slope = exp(log_slope + stretch[i] + rough_shift[i] * bend);
    real start = spans_before[p] * slope - shift[i];
    real rise = span[p] * slope[p];
    real low = start + open_end[p, 1];
    real high = start + rise + open_end[p, 2];
    real log_piece = log(low > 0 ? Phi(-low) - Phi(-high) : Phi(high) - Phi(low));

    int first = last + 1;
    last += nodes[i];
    vector[nodes[i]] z = start + rise * place[first:last];
    vector[nodes[i]] log_density = tilt[p] * place[first:last] - square(z) / 2;
    log_weight[first:last] = log_piece + log_softmax(log_rule[first:last] + log_density);
  }
  return log_weight;
}

/** The log of each sum of consecutive terms, given how many each has. */
vector log_sums(vector log_term, array[] int terms) {
  vector[size(terms)] log_sum;
  int first = 1;
  for (k in 1:size(terms)) {
    log_sum[k] = log_sum_exp(segment(log_term, first, terms[k]));
    first += terms[k];
  }
  return log_sum;
}
